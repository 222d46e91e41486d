// Where a step finds its operands, on either device.
#pragma once

#include <cassert>

#include "lab/program.hpp"

namespace ulplab::judge {

// A vector for each lane of a batch. One of width 1 has a `step` of 0.
template <class T>
struct Rows {
  T* values = nullptr;
  size_t pitch = 0;
  size_t step = 1;

  ULPLAB_HD T& operator()(size_t lane, size_t i) const { return values[(lane * pitch) + (i * step)]; }
};

// A table, as the lanes of a batch see it.
struct Stored {
  const double* values = nullptr;
  const u64* starts = nullptr;
  const u64* lanes = nullptr;
  size_t length = 0;

  [[nodiscard]] ULPLAB_HD const double* of(size_t lane) const {
    assert(lanes != nullptr);
    return values + starts[lanes[lane]];
  }
};

ULPLAB_HD constexpr size_t pieces_of(size_t count, size_t size) { return (count + size - 1) / size; }

}  // namespace ulplab::judge
