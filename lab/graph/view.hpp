// Some of a node's elements, in some arrangement. Every movement that strides can express is a view.
#pragma once

#include "lab/tensor.hpp"

namespace ulplab::graph {

// A node's elements lie in C order, and an address counts them.
struct View {
  int node = -1;
  i64 offset = 0;
  Extents shape;
  std::vector<i64> strides;

  static View dense(int node, Extents shape);

  [[nodiscard]] u64 size() const { return count_of(shape); }
  [[nodiscard]] i64 rank() const { return std::ssize(shape); }

  // Of its element with this index in C order.
  [[nodiscard]] i64 address(u64 index) const;

  // Its least and greatest addresses.
  [[nodiscard]] std::pair<i64, i64> reach() const;

  // A negative axis counts from the end.
  [[nodiscard]] View without(i64 axis) const;  // At its first place.
  [[nodiscard]] View moved(i64 axis, i64 to) const;
  [[nodiscard]] View repeated(i64 axis, u64 extent) const;  // Along a new axis, which is then at that place.

  // Nothing if NumPy would refuse, or would have to copy.
  [[nodiscard]] std::optional<View> broadcast(const Extents& to) const;
  [[nodiscard]] std::optional<View> reshaped(const Extents& to) const;

  [[nodiscard]] std::vector<Axis> axes() const;  // Merged.
};

// By NumPy's rule.
std::optional<Extents> common_shape(Extents a, Extents b);

}  // namespace ulplab::graph
