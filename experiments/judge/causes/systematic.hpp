// An error that every element's limit admits, and that many elements together show to be no rounding.
#pragma once

#include "experiments/judge/causes/candidate.hpp"

namespace ulplab::judge {

// The residual's projection on a direction, in the spreads of conforming kernels' projections, is beyond
// chance at this many. Student's tails there are 4 in 10^6, and a reference has some tens of directions.
inline constexpr double systematic_spreads = 8;

// A direction in which the output is off.
struct Drift {
  std::vector<double> direction;  // Each element over its unit, twice.
  double low = 0;  // Roundings that are the same in every kernel may take the projection so far.
  double high = 0;
  double spread = 1;
  double spreads = 0;  // Of the output against the truth.

  // Of the output against these values.
  [[nodiscard]] double spreads_from(const Sample& sample, Values values) const;
};

struct Screened {
  std::vector<Drift> drifts;  // The strongest first.
  size_t tried = 0;           // Changes.
};

Screened screen(const Sample& sample, double budget, const Changes& suspects);

}  // namespace ulplab::judge
