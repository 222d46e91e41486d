// The highest ceiling need not be the largest error's, so each result that could be the worst is decided.
#pragma once

#include "experiments/measure/results.hpp"

namespace ulplab {

// An element whose ceiling is within this factor of the worst error is a tie. Without it, every element of a
// constant array would go to MPFR.
inline constexpr double tie = 1 + 0x1p-20;

struct Worst {
  Witness witness;
  double unranked = 0;  // The highest ceiling that was left undecided.
};

// `settled` gives the outcome of a result that the pass left open, and nothing for any other.
Worst worst_by(Measure measure, Peak top, const Results& results,
               const std::function<std::optional<Outcome>(u64 index)>& settled);

}  // namespace ulplab
