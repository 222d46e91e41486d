// The errors that one result is allowed. docs/judge.md gives the reasons.
#pragma once

#include "experiments/measure/tolerance.hpp"
#include "kernels/judge/evaluator.hpp"

namespace ulplab::judge {

// The bound, and the last rounding. The slack covers the radius of a truth that is not vague.
inline double proven_error(const Known& known, Format format) {
  const double rounding = ulp(format, magnitude(known.truth.high) + known.bound) / 2;
  return ((known.bound + rounding) * (1 + 0x1p-18)) + (2 * f64.min_subnormal());
}

// The honest mark is the largest error that the replays reached or, since they may have been lucky, the last
// rounding and one and a half standard deviations of the others. This is that mark with its margin.
inline double allowed_error(const Known& known, Format format, double reached = 0) {
  const double rounding = larger(ulp(format, known.truth.high) / 2, f64.min_subnormal());
  return smaller(honest_margin * larger(reached, rounding + (1.5 * known.typical)),
                 proven_error(known, format));
}

}  // namespace ulplab::judge
