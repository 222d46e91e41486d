// How a search's budget is cut into rounds. They make up one or more beams, each of which starts afresh.
#pragma once

#include "experiments/math/search/budget.hpp"
#include "experiments/math/search/state.hpp"

namespace ulplab::math {

struct Round {
  u64 inputs = 0;       // None: the search is over.
  bool opens = false;   // It is the first of a beam.
  bool closes = false;  // It is among the last of the search.
  bool counts = false;  // It has its full size. Against a clock the first rounds grow, until the device's
                        // speed is known.
  double progress = 0;
};

Round next_round(Budget budget, const SearchState& state, int arguments);

}  // namespace ulplab::math
