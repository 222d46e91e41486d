// Which elements of a truth need more work, on either device.
#pragma once

#include "kernels/graph/evaluator.hpp"
#include "kernels/graph/operand.hpp"
#include "lab/numeric/screen.hpp"

namespace ulplab::judge {

// A window of an output under test, and its truth.
struct Pairs {
  Format format;
  u64 first;
  u64 count;
  graph::Operand<double> got;
  DoubleDouble* truth;
};

// Of 64 elements.
struct Marks {
  u64 chosen = 0;  // A bit for each.
  bool vague = false;
  bool misrounded = false;  // One certainly is.
};

inline constexpr u64 marks_size = 64;

// It chooses the elements that are vague, or whose rounding the radius does not settle.
struct Unsettled {
  double typical = 0;  // The size of the truths.

  // A verdict could turn on a radius above 2^-6 of an ULP of the typical size (calibrated).
  [[nodiscard]] ULPLAB_HD bool is_vague(Format format, DoubleDouble x) const {
    return x.radius > 4 * f64.min_subnormal() &&
           !(x.known() && x.radius <= 0x1p-6 * ulp(format, larger(magnitude(x.high), typical)));
  }

  ULPLAB_HD bool operator()(Format format, double got, DoubleDouble truth, Marks& marks) const {
    const bool vague = is_vague(format, truth);
    marks.vague |= vague;
    return vague || !screened(format, {false}, got, truth, [&](const Outcome& outcome) {
             marks.misrounded |= outcome.steps > 0;
             return true;
           });
  }
};

// It chooses those whose error may be above the bar.
struct Reaching {
  Demands demands;
  Measure measure;
  double bar;

  ULPLAB_HD bool operator()(Format format, double got, DoubleDouble truth, Marks& /*marks*/) const {
    return !screened(format, demands, got, truth,
                     [&](const Outcome& outcome) { return !(figures(outcome)[measure] > bar); });
  }
};

template <class Choice>
struct Mark {
  Pairs pairs;
  Choice chooses;
  Marks* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t word) const {
    Marks marks;
    for (u64 i = word * marks_size; i < smaller(pairs.count, (word + 1) * marks_size); ++i)
      marks.chosen |= u64{chooses(pairs.format, pairs.got(0, i), pairs.truth[i], marks)} << (i % marks_size);
    to[word] = marks;
  }
};

}  // namespace ulplab::judge
