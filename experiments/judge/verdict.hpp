// An output against the two marks.
#pragma once

#include "experiments/judge/standard.hpp"

namespace ulplab::judge {

struct Assessed {
  bool explained;                      // Rounding can have made every error.
  bool seen_in_sample;                 // Some error that it cannot is in the standard's sample.
  std::optional<Replays> worst_lanes;  // Where the sample leaves them out.
};

// Adds the marks as the row's bounds, unless it has the user's own, and sets its diagnosis. The row must
// have its measures.
Assessed assess_output(Standard& standard, const Array& got, Row& row);

}  // namespace ulplab::judge
