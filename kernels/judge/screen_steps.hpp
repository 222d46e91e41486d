// The steps of the screen. Each finds its true value, and carries forward the typical and the worst error of
// computing it in floating point. docs/judge.md states the model.
#pragma once

#include <array>

#include "kernels/judge/evaluator.hpp"
#include "kernels/judge/rows.hpp"
#include "lab/numeric/dot2.hpp"

namespace ulplab::judge {

// A step's result, or else an input, which has no error.
struct StepInput {
  Rows<const Known> computed;
  Stored input;

  [[nodiscard]] ULPLAB_HD Known operator()(size_t lane, size_t i) const {
    return computed.values != nullptr ? computed(lane, i) : Known{{input.of(lane)[input.length > 1 ? i : 0]}};
  }
};

struct Heads {
  StepInput operand;
  ULPLAB_HD double operator()(size_t lane, size_t i) const {
    const DoubleDouble truth = operand(lane, i).truth;
    return truth.known() ? truth.high : -infinity();
  }
};

// sqrt(a^2 + b^2) for sizes, from above and within 9%, without overflow.
ULPLAB_HD double in_quadrature(double a, double b) { return larger(a, b) + (0.4143 * smaller(a, b)); }

// A rounding to nearest is uniform within u |x|, so its standard deviation is at most this times u |x|.
inline constexpr double one_rounding = 0.58;

// Adds an error of its own, as multiples of u |x|.
ULPLAB_HD Known with_error(Known x, double u, double typical, double worst, double underflow) {
  if (!is_finite(x.truth.high)) return {x.truth};
  const double size = magnitude(x.truth.high);
  return {x.truth, in_quadrature(x.typical, typical * ((u * size) + underflow)),
          (x.bound + (worst * ((u * (size + x.bound)) + underflow))) * (1 + 0x1p-40)};
}

// There are few such roundings in a row and each is bounded, so they need less room than a long sum's.
ULPLAB_HD Known held_with(Known x, double u) { return u > 0 ? with_error(x, u, 0.3, 1, 0) : x; }

struct Propagate {
  Program::Step step;
  double constant;
  StepInput a;
  StepInput b;
  Rows<Known> to;
  double u;
  double underflow;
  double held;

  [[nodiscard]] ULPLAB_HD Known rounded(Known x, double typical, double worst) const {
    return with_error(x, u, typical * one_rounding, worst, underflow);
  }

  [[nodiscard]] ULPLAB_HD Known binary(Known x, Known y) const {
    using enum Program::Step;
    const double left = magnitude(x.truth.high);
    const double right = magnitude(y.truth.high);
    if (step == multiply) {
      const double typical = in_quadrature(left * y.typical, right * x.typical) + (x.typical * y.typical);
      return rounded({x.truth * y.truth, typical, (left * y.bound) + ((right + y.bound) * x.bound)}, 1, 1);
    }
    if (step == divide) {
      // It may be a product with an approximate reciprocal.
      const DoubleDouble quotient = x.truth / y.truth;
      const double size = magnitude(quotient.high);
      const double bound = y.bound < right ? (x.bound + (size * y.bound)) / (right - y.bound) : infinity();
      return rounded({quotient, in_quadrature(x.typical, size * y.typical) / right, bound}, 1.5, 6);
    }
    const DoubleDouble total = step == add ? x.truth + y.truth : x.truth - y.truth;
    return rounded({total, in_quadrature(x.typical, y.typical), x.bound + y.bound}, 1, 1);
  }

  // The worst cases are those of CUDA's rsqrtf, __expf and __logf.
  [[nodiscard]] ULPLAB_HD Known unary(Known x) const {
    const double size = magnitude(x.truth.high);
    if (step == Program::Step::exp) {
      const DoubleDouble value = exponential(x.truth);
      if (!is_finite(x.truth.high)) return {value};
      // Past an error of 1, the derivative says nothing. An exponential that underflows may be far above the
      // least radius, or still below it.
      const auto growth = [&](double error) {
        if (error < 1) return value.high * error * (1 + error);
        const DoubleDouble above = exponential({x.truth.high + error});
        return above.known() ? above.high : infinity();
      };
      const double reach = smaller(size, 1000.0);
      return rounded({value, growth(x.typical), growth(x.bound)}, 2 + reach, 6 + (2.4 * reach));
    }
    if (step == Program::Step::sqrt) {
      const DoubleDouble root = square_root(x.truth);
      const auto growth = [&](double error) { return error == 0 ? 0 : error / sqrt(larger(size, error)); };
      return rounded({root, growth(x.typical) / 2, growth(x.bound)}, 1.5, 6);
    }
    const double bound = x.bound < size ? x.bound / (size - x.bound) : infinity();
    return rounded({natural_log(x.truth), in_quadrature(x.typical / size, u), bound + (7 * u)}, 2, 8);
  }

  ULPLAB_HD void operator()(size_t lane, size_t i) const {
    if (step == Program::Step::constant) {
      const double error = u > 0x1p-53 ? magnitude(static_cast<float>(constant) - constant) : 0;
      to(lane, i) = {{constant}, error, error};
    } else {
      to(lane, i) =
          held_with(step < Program::Step::exp ? binary(a(lane, i), b(lane, i)) : unary(a(lane, i)), held);
    }
  }
};

struct TakeShift {
  Rows<const double> largest;
  bool finite;
  Rows<Known> to;
  ULPLAB_HD void operator()(size_t lane, size_t /*task*/) const {
    to(lane, 0) = {{finite && !is_finite(largest(lane, 0)) ? 0 : largest(lane, 0)}};
  }
};

// W sums over a run of terms, by Dot2.
template <size_t W>
struct RunSums {
  using Each = std::array<double, W>;
  Each high, low;
  Each lost;                     // The sizes of what went into `low`.
  Each size, squares;            // Of the terms.
  Each partials;                 // The squares of the partial sums.
  Each radius, variance, bound;  // What the terms bring with them.

  template <bool Exact>
  ULPLAB_HD void add(const Known& a, const double* b) {
    for (size_t w = 0; w < W; ++w) {
      const double product = a.truth.high * b[w];
      lost[w] += noise_of(dot2_step(high[w], low[w], a.truth.high, b[w]));
      size[w] += magnitude(product);
      squares[w] = fma(product, product, squares[w]);
      partials[w] = fma(high[w], high[w], partials[w]);
      if constexpr (!Exact) {
        low[w] += a.truth.low * b[w];
        lost[w] += magnitude(a.truth.low * b[w]);
        radius[w] = fma(a.truth.radius, magnitude(b[w]), radius[w]);
        variance[w] = fma(a.typical * b[w], a.typical * b[w], variance[w]);
        bound[w] = fma(a.bound, magnitude(b[w]), bound[w]);
      }
    }
  }
};

// What a reduction's terms are, beyond their values.
struct Terms {
  Honesty honesty;
  double held;
  double quantum;  // It divides them all; 0 if nothing is known to.
  bool products;
  bool moderate;  // No sum of finite terms overflows binary64.
};

// The runs of one sum so far.
struct Total {
  DoubleDouble truth;
  double count, size, squares, variance, bound;
  double within;  // The squares of the partial sums that adding each run serially meets,
  double across;  // and those of adding all the terms serially, roughly.

  // In a random order, the mean square of a partial sum is at most this.
  ULPLAB_HD static double shuffled(double total, double squares) {
    return (total * total / 3) + (squares / 2);
  }

  template <size_t W>
  ULPLAB_HD void merge(const RunSums<W>& run, size_t w, double length, const Terms& terms) {
    // Each term adds to `low` twice. Multiples of the quantum below 2^53 of it add without rounding.
    const double lost = run.lost[w] < terms.quantum * 0x1p52 ? 0 : dot2_radius(2 * (length + 4), run.lost[w]);
    DoubleDouble sum = normalised(run.high[w], run.low[w], lost + (run.radius[w] * (1 + 0x1p-38)));
    if (!is_finite(run.high[w]) && terms.moderate && run.radius[w] != infinity()) sum = {run.high[w]};
    within += larger(run.partials[w], length * shuffled(run.high[w], run.squares[w]));
    across += (length * truth.high * truth.high) + run.partials[w];
    truth = truth + sum;
    count += length;
    size += run.size[w];
    squares += run.squares[w];
    variance += run.variance[w];
    bound += run.bound[w];
  }

  [[nodiscard]] ULPLAB_HD Known result(const Terms& terms) const {
    const Format working = terms.honesty.working;
    if (!is_finite(truth.high)) return {truth};
    if (size < terms.quantum * power_of_two(working.precision()) && terms.quantum >= working.min_subnormal())
      return held_with({truth}, terms.held);  // No order rounds at all.
    const double u = working.unit_roundoff();
    const bool truncating = terms.products && terms.honesty.truncating;
    const double underflow = terms.products ? working.min_subnormal() : 0;
    // n u times the terms' sizes holds for every n and order (Jeannerod and Rump, 2013). A tensor core cuts
    // each term and each block of 4 or more, by up to 2 u.
    const double roundings = truncating ? (3 * count) + 8 : count - (terms.products ? 0 : 1);
    const double worst = bound + (roundings * ((u * (size + bound)) + underflow));
    // The totals of blocks of 128 terms may be added serially too. A tensor core's cuts all lean toward zero.
    const double serial = honest_run;
    const double blocks = count > serial ? smaller(count / 128, serial) : 0;
    const double met = within + (blocks * larger(across / count, shuffled(truth.high, squares)));
    const double leaning = truncating ? 1 + (count / 256) : 1;
    const double typical =
        sqrt(variance + (u * u / 3 * ((met * leaning) + squares))) + (underflow * sqrt(count));
    // Beyond these the squares leave binary64.
    const bool squared = size > 0x1p-400 && size < 0x1p400;
    return held_with({truth, squared ? typical : worst / sqrt(count), worst * (1 + 0x1p-30)}, terms.held);
  }
};

template <size_t W, bool Exact>
struct SumRuns {
  StepInput a;
  Stored matrix;   // Without one, W is 1.
  double quantum;  // It divides all of the matrix.
  double factor;
  bool weights;  // Their own typical errors are left to AddSpread.
  size_t count;
  size_t runs;
  Rows<RunSums<W>> to;

  ULPLAB_HD void operator()(size_t task, size_t lane) const {
    const double one = 1;
    const bool products = W > 1 || matrix.values != nullptr;
    const double* const b = products ? matrix.of(lane) + (task / runs * count * W) : &one;
    const double* const inputs = Exact ? a.input.of(lane) : nullptr;
    const size_t first = task % runs * honest_run;
    RunSums<W> sums{};
    bool underflows = false;
    for (size_t i = first; i < smaller(count, first + honest_run); ++i) {
      Known term = Exact ? Known{{inputs[i]}} : a.computed(lane, i);
      if (weights) term.typical = 0;
      // The FMA recovers a product's error only if that is a multiple of 2^-1074, however large the other
      // terms are. It is a multiple of ulp(term) times the quantum, which this keeps above 2^-953.
      const DoubleDouble& value = term.truth;
      underflows |= value.low != 0 || value.radius != 0 ||
                    (value.high != 0 && magnitude(value.high) * quantum < least_exact_product);
      sums.template add<Exact>(Exact || factor == 0 ? term : with_error(term, factor, one_rounding, 1, 0),
                               products ? b + (i * W) : b);
    }
    for (size_t w = 0; w < W && products && underflows; ++w) sums.radius[w] += least_radius;
    to(lane, task) = sums;
  }
};

template <size_t W>
struct MergeRuns {
  Rows<const RunSums<W>> from;
  Terms terms;
  size_t count;
  size_t runs;
  Rows<Known> to;

  ULPLAB_HD void operator()(size_t lane, size_t j) const {
    Total total{};
    for (size_t run = 0; run < runs; ++run) {
      total.merge(from(lane, (j / W * runs) + run), j % W,
                  static_cast<double>(smaller(count - (run * honest_run), size_t{honest_run})), terms);
    }
    to(lane, j) = total.result(terms);
  }
};

// In a mean m = sum(w v) / sum(w), an error e in a weight is in both sums, and moves m by e (v - m) / sum(w).
// The mean of equal values is exact, which no precision could show.
struct AddSpread {
  StepInput weights;
  StepInput total;
  Stored matrix;
  size_t columns;
  Rows<Known> to;

  ULPLAB_HD void operator()(size_t j, size_t lane) const {
    Known& mean = to(lane, j);
    const double* const column = matrix.of(lane) + place_in_strips(0, j, matrix.length, columns);
    double variance = 0;
    double least = infinity();
    double most = -infinity();
    for (size_t i = 0; i < matrix.length; ++i) {
      const Known& weight = weights.computed(lane, i);
      if (weight.truth.is_zero()) continue;
      const double value = column[i * strip_of(columns)];
      const double move = weight.typical * (value - mean.truth.high);
      variance = fma(move, move, variance);
      least = smaller(least, value);
      most = larger(most, value);
    }
    if (least == most && mean.truth.known() && is_finite(mean.truth.high)) mean.truth = {least};
    mean.typical = in_quadrature(mean.typical, sqrt(variance) / magnitude(total(lane, 0).truth.high));
  }
};

// The total before each run of a scan.
struct OffsetRuns {
  Rows<const RunSums<1>> from;
  Terms terms;
  size_t runs;
  Rows<Total> to;

  ULPLAB_HD void operator()(size_t lane, size_t /*task*/) const {
    Total total{};
    for (size_t run = 0; run < runs; ++run) {
      to(lane, run) = total;
      total.merge(from(lane, run), 0, honest_run, terms);
    }
  }
};

// A task finds `piece` prefixes, which divides a run. It adds the run's earlier terms again for itself.
struct Prefixes {
  StepInput a;
  Rows<const Total> before;
  Terms terms;
  size_t count;
  size_t piece;
  Rows<Known> to;

  ULPLAB_HD void operator()(size_t lane, size_t task) const {
    const double one = 1;
    const size_t run = task * piece / honest_run;
    RunSums<1> sums{};
    for (size_t k = 0, i = run * honest_run; i < smaller(count, (task + 1) * piece); ++k, ++i) {
      sums.add<false>(a(lane, i), &one);
      if (i < task * piece) continue;
      Total total = before(lane, run);
      total.merge(sums, 0, static_cast<double>(k + 1), terms);
      to(lane, i) = total.result(terms);
    }
  }
};

}  // namespace ulplab::judge
