// The exact sum on one core of the host. Neighbouring values go to different lanes, so that an addition
// seldom waits for the one before.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "ulplab/detail/bins.hpp"

namespace ulplab::sum {

template <class T>
void add_exactly(std::span<const T> x, ExactSum& sum) {
  constexpr int lanes = 4;
  double special = 0;
  size_t i = 0;
  while (x.size() - i >= lanes) {
    std::array<double, size_t{FloatBins::count} * lanes> cells{};
    for (const size_t stop = i + (lanes * std::min(FloatBins::capacity, (x.size() - i) / lanes)); i < stop;
         i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) FloatBins::add<lanes>(&cells[lane], x[i + lane], special);
    }
    for (int c = 0; c < FloatBins::count * lanes; ++c)
      sum.add_scaled(FloatBins::whole(cells[c], c / lanes, special), FloatBins::scale(c / lanes));
  }
  for (; i < x.size(); ++i) sum.add(widened(x[i]));
  sum.add(special);
}

// A core has room for a cell for each sign and exponent (Neal's large superaccumulator, 2015), which
// saves the shifts that a GPU's limbs need. A cell is emptied before it could overflow.
inline void add_exactly(std::span<const double> x, ExactSum& sum) {
  constexpr size_t lanes = 2;
  constexpr size_t stride = 4096 + 8;  // So that the lanes' cells fall in different sets of the cache.
  // What to take from a value's top 12 bits to leave its significand, with the hidden bit unless it is
  // subnormal.
  static constexpr auto heads = [] {
    std::array<u16, 4096> table{};
    for (u64 top = 0; top < table.size(); ++top)
      table[top] = static_cast<u16>(top - (top % 0x800 != 0 ? 1 : 0));
    return table;
  }();
  std::vector<u64> cells(stride * lanes);
  bool special = false;
  const auto empty = [&](size_t cell) __attribute__((noinline)) {
    const auto field = static_cast<int>(cell % stride % 0x800);
    const i64 sign = cell % stride < 0x800 ? 1 : -1;
    const u64 whole = std::exchange(cells[cell], 0);
    special |= field == 0x7ff;
    sum.add_scaled(sign * static_cast<i64>(whole >> 1), std::max(field, 1) - 1074);
    sum.add_scaled(sign * static_cast<i64>(whole & 1), std::max(field, 1) - 1075);
  };
  u64* const table = cells.data();
  for (size_t i = 0; i + lanes <= x.size(); i += lanes) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      const u64 bits = bits_of(x[i + lane]);
      const u64 top = bits >> 52;
      const u64 total = table[(lane * stride) + top] += bits - (u64{heads[top]} << 52);
      if (total >= sign_bit) [[unlikely]]
        empty((lane * stride) + top);
    }
  }
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    if (cells[cell] != 0) empty(cell);
  }
  for (const double value : x.last(x.size() % lanes)) sum.add(value);
  // An infinity or NaN decides the sum, whatever its cell added.
  for (const double value : special ? x : std::span<const double>()) {
    if (!is_finite(value)) sum.add(value);
  }
}

}  // namespace ulplab::sum
