// Where a step finds its operands, on either device. It sees each as rows by columns.
#pragma once

#include <array>

#include "lab/graph/graph.hpp"
#include "lab/numeric/grid.hpp"

namespace ulplab::graph {

ULPLAB_HD constexpr size_t pieces_of(size_t count, size_t size) { return (count + size - 1) / size; }

ULPLAB_HD double high_of(double x) { return x; }
ULPLAB_HD double high_of(DoubleDouble x) { return x.high; }

enum class Storage : unsigned char { numbers, none, iota, f64, f32, f16, bf16 };

// N is the arithmetic's number.
template <class N>
struct Operand {
  Storage storage = Storage::none;
  const void* data = nullptr;
  const i64* starts = nullptr;  // Of the rows, unless they are evenly spaced.
  i64 offset = 0;
  i64 pitch = 0;
  i64 step = 0;
  const std::array<Grid, 2>* grids = nullptr;  // Through which a recipe puts an input.

  ULPLAB_HD N operator()(size_t row, size_t column) const {
    const i64 start = starts != nullptr ? starts[row] : static_cast<i64>(row) * pitch;
    const i64 address = offset + start + (static_cast<i64>(column) * step);
    if (storage == Storage::numbers) return static_cast<const N*>(data)[address];
    const double value = stored(address);
#ifndef __CUDA_ARCH__
    if (grids != nullptr) return N{(*grids)[1]((*grids)[0](value))};
#endif
    return N{value};
  }

 private:
  [[nodiscard]] ULPLAB_HD double stored(i64 address) const {
    switch (storage) {
      case Storage::f64: return static_cast<const double*>(data)[address];
      case Storage::f32: return static_cast<const float*>(data)[address];
      case Storage::f16: return widened(static_cast<const Half*>(data)[address]);
      case Storage::bf16: return decode(f32, u64{static_cast<const Brain*>(data)[address].bits} << 16);
      case Storage::iota: return static_cast<double>(address);
      case Storage::numbers:
      case Storage::none: break;
    }
    return 0;
  }
};

// The values of an Array, or a copy of its bytes, as one row.
template <class N = double>
Operand<N> list_of(Format format, const std::byte* data) {
  const Format stored = storage_of(format);
  const Storage narrow = stored == f16 ? Storage::f16 : Storage::bf16;
  const Storage wide = stored == f32 ? Storage::f32 : Storage::f64;
  return {.storage = stored.bits() == 16 ? narrow : wide, .data = data, .step = 1};
}

struct FindStarts {
  std::array<Axis, rank_limit> axes;
  size_t rank;
  i64* starts;

  ULPLAB_HD void operator()(size_t /*row*/, size_t index) const {
    i64 start = 0;
    for (size_t k = rank, rest = index; k-- > 0; rest /= axes[k].extent)
      start += static_cast<i64>(rest % axes[k].extent) * axes[k].stride;
    starts[index] = start;
  }
};

}  // namespace ulplab::graph
