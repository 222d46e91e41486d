// The exact sum's accumulators. Each thread or lane owns a column of cells that are `Stride` apart, and
// every addition to a cell is exact until it has taken `capacity` values.
#pragma once

#include "ulplab/detail/exact_sum.hpp"
#include "ulplab/detail/native.hpp"

namespace ulplab::sum {

// A cell is a double that takes 16 exponents. Their values are multiples of one unit and below 2^39
// units, so 2^14 of them add without rounding. Infinities and NaN add up in the last cell as they should.
struct FloatBins {
  using Cell = double;
  static constexpr int count = 16;
  static constexpr std::size_t capacity = 1 << 14;

  template <std::size_t Stride, class T>
  ULPLAB_HD static void add(Cell* column, T value, double& /*special*/) {
    const float x = as_float(value);
    column[((__builtin_bit_cast(u32, x) >> 27) & 15) * Stride] += as_double(x);
  }

  ULPLAB_HD static int scale(int bin) { return (16 * bin) - 150; }

  // The cell in units of 2^scale(bin).
  ULPLAB_HD static i64 whole(Cell cell, int bin, double& special) {
    if (is_finite(cell)) return static_cast<i64>(cell * power_of_two(-scale(bin)));
    special += cell;
    return 0;
  }
};

// A cell is a limb of 52 bits in an integer of 64. A value is cut in two, and each part is at most 2^52.
struct DoubleBins {
  using Cell = i64;
  static constexpr int count = 41;
  static constexpr std::size_t capacity = 2047;

  template <std::size_t Stride>
  ULPLAB_HD static void add(Cell* column, double value, double& special) {
    // What this adds to the cells for an infinity or NaN does not matter.
    if (exponent_field(value) == 1024) special += value;
    const auto [significand, exponent] = scaled(value);
    const auto position = static_cast<u32>(exponent + 1074);
    const u32 limb = position / 52;
    const u32 shift = position % 52;
    column[limb * Stride] += static_cast<i64>((static_cast<u64>(significand) << shift) & ((1ULL << 52) - 1));
    column[(limb + 1) * Stride] += significand >> (52 - shift);
  }

  ULPLAB_HD static int scale(int bin) { return (52 * bin) - 1074; }
  ULPLAB_HD static i64 whole(Cell cell, int /*bin*/, double& /*special*/) { return cell; }
};

template <class T>
using BinsFor = std::conditional_t<sizeof(T) == 8, DoubleBins, FloatBins>;

}  // namespace ulplab::sum
