// The errors that a grade allows. docs/error-model.md gives the reasons.
#pragma once

#include <cmath>

#include "kernels/graph/evaluator.hpp"

namespace ulplab::judge {

// How many spreads one of so many elements may reach. An error over a spread from 12 replays has Student's
// distribution, whose tails beyond t are below 0.226 (12 / t^2)^6, and all the elements together are given
// one chance in 10^5. That is 8 spreads for one element, 17 for 10^4, and 37 for 10^8.
inline double chance_factor(u64 count) {
  static_assert(graph::replay_count == 12);
  constexpr double chance = 1e-5;
  return std::sqrt(12 * std::pow(0.226 * static_cast<double>(count) / chance, 1.0 / 6));
}

}  // namespace ulplab::judge
