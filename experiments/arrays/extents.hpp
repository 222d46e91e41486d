// The shapes of arrays in C order.
#pragma once

#include <algorithm>
#include <numeric>

#include "experiments/provenance.hpp"

namespace ulplab {

using Extents = std::vector<u64>;

// Past the limit on arrays it stays there, so that broadcasting cannot overflow it.
inline u64 count_of(const Extents& shape) {
  u64 count = 1;
  for (const u64 extent : shape)
    count = extent != 0 && count > array_limit / extent ? array_limit + 1 : count * extent;
  return count;
}

// Extents of 1 change no element's place.
inline bool same_places(Extents a, Extents b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

inline Extents coordinates_of(u64 index, Extents shape) {
  for (size_t axis = shape.size(); axis-- > 0;) index /= std::exchange(shape[axis], index % shape[axis]);
  return shape;
}

// The shape that --shape gives to raw bytes.
inline Extents stated_shape(const Extents& shape, u64 size, std::string_view name) {
  if (count_of(shape) != size)
    throw InputError("the shapes do not fit: {} has {}, and --shape is {}", name, counted(size, "value"),
                     shape_text(shape));
  return shape;
}

}  // namespace ulplab
