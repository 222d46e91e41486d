// From the errors of the replays to each element's spread, and to the sums by which a group is held.
#pragma once

#include "kernels/graph/evaluator.hpp"

namespace ulplab::graph {

// It scales by the largest error, since squares may leave binary64's range.
struct FindSpreads {
  const double* deviations;
  size_t count;
  double* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    double top = 0;
    size_t finite = 0;
    for (size_t k = 0; k < replay_count; ++k) {
      if (!is_finite(deviations[(k * count) + i])) continue;
      top = larger(top, magnitude(deviations[(k * count) + i]));
      ++finite;
    }
    double squares = 0;
    for (size_t k = 0; k < replay_count && top > 0; ++k) {
      const double share = deviations[(k * count) + i] / top;
      if (is_finite(share)) squares += share * share;
    }
    to[i] = 3 * finite < replay_count ? quiet_nan() : top * sqrt(squares / static_cast<double>(finite));
  }
};

struct SumSegments {
  const double* deviations;
  const double* spreads;
  size_t count;
  size_t width;
  float* to;

  ULPLAB_HD void operator()(size_t segment, size_t k) const {
    const Window own = segment_at(segment, width);
    double squares = 0;
    for (u64 i = own.first; i < own.first + own.count; ++i) {
      const double share = deviations[(k * count) + i] / spreads[i];
      if (is_finite(share)) squares += share * share;
    }
    to[(segment * replay_count) + k] = static_cast<float>(squares);
  }
};

}  // namespace ulplab::graph
