// What one step may get wrong, in each grade. The noise of the replays and the worst-case bound both come
// from here. u is the unit roundoff, and docs/error-model.md gives the reasons.
#pragma once

#include <array>

#include "lab/graph/graph.hpp"
#include "lab/numeric/grid.hpp"
#include "ulplab/detail/error.hpp"

namespace ulplab::graph {

// The most terms that a conforming kernel adds one after another.
inline constexpr size_t serial_run = 4096;

// Hopper's and Ada's units keep 13 fraction bits of FP8 products (Khattak and Mikaitis, arXiv 2512.07004).
inline constexpr double fp8_quantum = 0x1p-13;

// A grade, with the user's declared choices.
struct Model {
  bool eager = false;
  Type operands;
  Type accumulate;
  u64 promote = array_limit;  // An FP8 unit's sum moves to f32 after at most so many terms.

  [[nodiscard]] Model at_grade(bool is_eager) const { return {is_eager, operands, accumulate, promote}; }

  bool operator==(const Model&) const = default;
};

struct StepErrors {
  struct Factor {
    bool rounded = false;
    bool rounded_if_held = false;  // In a fused kernel even a value that the reference has exactly, as e^0.
    bool may_truncate = false;
    bool is_quotient = false;  // A kernel may round the dividend, which lies anywhere in its binade.
    Format format = f64;
    double least = 0;  // A tensor core aligns a smaller factor as if it were this large.

    [[nodiscard]] ULPLAB_HD double weight(double size) const { return size > 0 ? larger(size, least) : size; }
  };

  bool rounds = false;
  Format working = f32;
  bool narrows = false;  // The result is then rounded to `narrow`,
  Format narrow = f32;
  bool operands_fit = false;  // which already holds the operands.

  // Of a b c, the narrow a b may be exact or low in its binade while b c is neither. So the second step errs
  // by up to this share of its value too.
  double regrouping = 0;

  Format accumulator = f32;
  double unit_quantum = 0;   // A tensor core cuts each term at this share of the largest,
  double unit_block = 1;     // and its accumulator after so many terms,
  double unit_run = 1;       // until after so many it must be scaled, and is moved to a wider one.
  double amplification = 1;  // Of a product's errors, by a fast algorithm.
  std::array<Factor, 2> factors;

  [[nodiscard]] ULPLAB_HD bool in_fp8_unit() const { return unit_quantum == fp8_quantum; }
};

StepErrors errors_of(const Graph& graph, const Node& node, const Model& model);

// The reach of a step's noise, in half ULPs of the working format (calibrated). One rounding is 1, and half
// as much again lets a kernel regroup. A quotient or a root may be CUDA's fast one, and a function is
// documented to about 2 ULP. A fast exponential first rounds x log2(e), which costs up to |x| u twice.
ULPLAB_HD double noise_reach(Kind kind, Real function, double x) {
  if (kind == Kind::divide || (kind == Kind::call && function == Real::sqrt)) return 3;
  if (kind == Kind::call && function == Real::exp) return 4 + (2 * smaller(magnitude(x), 800.0));
  return kind == Kind::call || kind == Kind::opaque ? 4 : 1.5;
}

// The worst case of a step is this many times that reach, which gives a function the 6 ULP that CUDA
// documents for lgammaf, and a quotient more than the 2 of __fdividef.
inline constexpr double worst_over_noise = 3;

ULPLAB_HD double half_ulp(Format format, double x) { return larger(ulp(format, x) / 2, f64.min_subnormal()); }

// Whether a quotient may be 0, as every library's x / (1 + e^-x) is once e^-x overflows. Until that quotient
// underflows anyway |x| is below 2^10, in f64 too, and the largest number times the least normal one is 4.
ULPLAB_HD bool vanishes(Format format, double divisor, double quotient) {
  return magnitude(divisor) > format.max_finite() && magnitude(quotient) < 0x1p8 * format.min_normal();
}

// Whether an exponential may be 0. The instruction behind CUDA's and Triton's fast ones flushes a subnormal
// f32.
ULPLAB_HD bool may_flush(Format working, Kind kind, Real function, double value) {
  return kind == Kind::call && is_one_of(function, Real::exp, Real::exp2) && working.bits() == 32 &&
         value < working.min_normal();
}

// An exact result that needs nearly all its format's digits is exact by chance, and would not be in a kernel
// that regroups. One that leaves 8 unused comes of simple data, such as whole numbers.
ULPLAB_HD bool is_short(Format format, double x) {
  const u64 unused = (u64{1} << (f64.precision() - format.precision() + 8)) - 1;
  return (bits_of(x) & unused) == 0 && Grid{format}(x) == x;
}

// A sum in any order errs by at most n u sum |terms| (Jeannerod and Rump, 2013), and one more u covers the
// products. A tensor core cuts each term and each partial sum by less than a quantum of that total.
ULPLAB_HD double worst_share(const StepErrors& errors, double count) {
  return errors.amplification * (count + 1) *
         (errors.accumulator.unit_roundoff() + (2 * errors.unit_quantum));
}

}  // namespace ulplab::graph
