// The steps of a replay. Values travel as doubles and are rounded after each operation, which gives a
// narrower format's own result because 53 >= 2p + 2. Products are called as step(task, lane), so that
// the lanes share a strip of the matrix while it is in the cache, and the rest as step(lane, task).
#pragma once

#include <array>

#include "kernels/judge/recipe.hpp"
#include "kernels/judge/rows.hpp"
#include "lab/numeric/double_double.hpp"
#include "lab/numeric/unit.hpp"

namespace ulplab::judge {

// Within one ULP of binary64, and the same on every machine.
ULPLAB_HD double plain_exp(double x) {
  if (!(magnitude(x) < 750)) return x < 0 ? 0 : x * infinity();
  const double k = rint(x * (1 / ln2_head));
  const double r = fma(-k, ln2_middle, x - (k * ln2_head));
  double series = 0;
  double coefficient = 1.0 / 6227020800;  // 1 / 13!
  for (int n = 13; n > 2; --n) {
    series = fma(series, r, coefficient);
    coefficient *= n;
  }
  const int half = static_cast<int>(k) / 2;
  return (1 + fma(r * r, fma(series, r, 0.5), r)) * power_of_two(half) *
         power_of_two(static_cast<int>(k) - half);
}

struct Load {
  Stored from;
  Rows<double> to;
  Grid own;
  Grid grid;
  ULPLAB_HD void operator()(size_t lane, size_t i) const { to(lane, i) = grid(own(from.of(lane)[i])); }
};

struct Round {
  Rows<const double> from;
  Rows<double> to;
  Grid first;
  Grid second;
  ULPLAB_HD void operator()(size_t lane, size_t i) const { to(lane, i) = second(first(from(lane, i))); }
};

struct Compute {
  Program::Step step;
  double constant;
  Rows<const double> a;
  Rows<const double> b;
  Rows<double> to;
  Grid grid;

  [[nodiscard]] ULPLAB_HD double value(size_t lane, size_t i) const {
    using enum Program::Step;
    switch (step) {
      case add: return a(lane, i) + b(lane, i);
      case subtract: return a(lane, i) - b(lane, i);
      case multiply: return a(lane, i) * b(lane, i);
      case divide: return a(lane, i) / b(lane, i);
      case exp: return plain_exp(a(lane, i));
      case sqrt: return ::sqrt(a(lane, i));
      case log: return natural_log({a(lane, i)}).high;
      case finite_shift: return is_finite(a(lane, i)) ? a(lane, i) : 0;
      default: return this->constant;
    }
  }
  ULPLAB_HD void operator()(size_t lane, size_t i) const { to(lane, i) = grid(value(lane, i)); }
};

// The largest of each run. A NaN is passed over, and shows in the sum that follows.
template <class From>
struct Largest {
  From from;
  size_t count;
  Rows<double> to;

  static constexpr size_t run = 256;
  ULPLAB_HD void operator()(size_t lane, size_t task) const {
    double top = -infinity();
    for (size_t i = task * run; i < smaller(count, (task + 1) * run); ++i) top = larger(top, from(lane, i));
    to(lane, task) = top;
  }
};

template <class T>
struct Native {
  using Value = T;
  ULPLAB_HD static T add(T sum, double x) { return sum + static_cast<T>(x); }
  ULPLAB_HD static T add_product(T sum, double a, double b, bool fused) {
    const auto x = static_cast<T>(a);
    const auto y = static_cast<T>(b);
    return fused ? std::fma(x, y, sum) : sum + (x * y);
  }
};

struct Emulated {
  using Value = double;
  Grid grid;
  [[nodiscard]] ULPLAB_HD double add(double sum, double x) const { return grid(sum + x); }
  [[nodiscard]] ULPLAB_HD double add_product(double sum, double a, double b, bool fused) const {
    return grid(sum + (fused ? a * b : grid(a * b)));
  }
};

// One level of an Order. A lane has `strips` groups of W sums, and `to` holds each group's `outputs` partial
// sums together. The terms are products with a matrix, or else `from` itself in that same layout.
template <class Accumulator, size_t W, bool Products>
struct Level {
  Accumulator accumulator;
  Rows<const double> from;
  Stored matrix;
  bool fused;
  size_t count;
  size_t lanes;
  size_t run;
  size_t outputs;
  Rows<double> to;

  ULPLAB_HD void operator()(size_t task, size_t lane) const {
    const size_t strip = task / outputs;
    const size_t output = task % outputs;
    const size_t first = (output / lanes * lanes * run) + (output % lanes);
    const size_t end = smaller(count, first + (lanes * smaller(run, count)));
    const double* const terms = &from(lane, 0);
    const double* const factors = Products ? matrix.of(lane) + (strip * matrix.length * W) : nullptr;
    std::array<typename Accumulator::Value, W> sums{};
    for (size_t i = first; i < end; i += lanes) {
      for (size_t w = 0; w < W; ++w) {
        if constexpr (Products) {
          sums[w] = accumulator.add_product(sums[w], terms[i], factors[(i * W) + w], fused);
        } else {
          sums[w] = accumulator.add(sums[w], terms[(((strip * count) + i) * W) + w]);
        }
      }
    }
    for (size_t w = 0; w < W; ++w) to(lane, (task * W) + w) = sums[w];
  }
};

struct ThroughUnit {
  matmul::Unit unit;
  Rows<const double> from;
  Stored matrix;
  size_t columns;
  Rows<double> to;

  ULPLAB_HD void operator()(size_t j, size_t lane) const {
    const double* const column = matrix.of(lane) + place_in_strips(0, j, matrix.length, columns);
    double sum = 0;
    for (size_t first = 0; first < matrix.length; first += unit.block) {
      std::array<double, 32> a{};
      std::array<double, 32> b{};
      for (size_t i = 0; i < smaller<size_t>(unit.block, matrix.length - first); ++i) {
        a[i] = from(lane, first + i);
        b[i] = column[(first + i) * strip_of(columns)];
      }
      sum = matmul::add_block(unit, sum, a.data(), b.data());
    }
    to(lane, j) = sum;
  }
};

// The prefixes within each run, and the run's total. Terms from `taken` on are left out.
template <class Accumulator>
struct ScanRuns {
  Accumulator accumulator;
  Rows<const double> from;
  size_t count;
  size_t taken;
  size_t run;
  Rows<double> to;
  Rows<double> totals;

  ULPLAB_HD void operator()(size_t lane, size_t task) const {
    typename Accumulator::Value sum = 0;
    for (size_t i = task * run; i < smaller(count, (task + 1) * run); ++i) {
      if (i < taken) sum = accumulator.add(sum, from(lane, i));
      to(lane, i) = sum;
    }
    totals(lane, task) = sum;
  }
};

// Adds to each prefix of a run the total of the runs before it.
struct AddOffsets {
  Rows<const double> offsets;
  size_t run;
  Rows<double> to;
  Grid grid;
  ULPLAB_HD void operator()(size_t lane, size_t i) const {
    assert(run > 0);
    if (i >= run) to(lane, i) = grid(offsets(lane, (i / run) - 1) + to(lane, i));
  }
};

// One level of Kogge and Stone's scan.
struct AddShifted {
  Rows<const double> from;
  size_t distance;
  Rows<double> to;
  Grid grid;
  ULPLAB_HD void operator()(size_t lane, size_t i) const {
    to(lane, i) = i >= distance ? grid(from(lane, i - distance) + from(lane, i)) : from(lane, i);
  }
};

}  // namespace ulplab::judge
