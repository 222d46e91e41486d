#pragma once

#include "kernels/graph/step_errors.hpp"
#include "lab/numeric/screen.hpp"

namespace ulplab::judge {

// An element's truth, and what a grade allows before the last rounding.
struct Known {
  DoubleDouble truth;
  double spread = 0;
  double bound = 0;
  double limit = 0;
  bool guessed = false;  // Nothing limits the error, so one beyond `limit` is no fault.

  Known() = default;

  // Where the replays say nothing, as when they overflow, the bound does; and failing that, one rounding.
  ULPLAB_HD Known(DoubleDouble value, double replayed, double worst, double factor, Format format)
      : truth(value),
        spread(replayed),
        bound(worst),
        guessed(!is_finite(replayed) && !is_finite(worst) && is_finite(value.high)) {
    if (!is_finite(spread)) spread = is_finite(bound) ? bound / factor : graph::half_ulp(format, truth.high);
    // Where f64's own e^x overflows, the graph cannot see that its quotient vanishes.
    if (!is_finite(bound) && graph::vanishes(f64, bound, truth.high))
      spread = larger(spread, magnitude(truth.high));
    // A replay loses what underflows, where a kernel that regroups may round it up to the least number.
    if (spread > 0 && format.bits() >= 32) spread = larger(spread, format.min_subnormal() / 2);
    if (!is_finite(truth.high)) spread = bound = 0;
    limit = smaller(factor * spread, bound);
  }

  [[nodiscard]] ULPLAB_HD double error_of(Format format, double got) const {
    return absolute_error(format, got, truth.high, truth.low);
  }

  // How far toward the truth the numbers reach that round to `got`.
  [[nodiscard]] ULPLAB_HD double rounding_of(Format format, double got) const {
    const double size = magnitude(got);
    const bool inward =
        size > 0 && (size > magnitude(truth.high) || is_negative(got) != is_negative(truth.high) ||
                     (got == truth.high && sign_of(truth.low) == -sign_of(got)));
    return graph::half_ulp(format, is_finite(got) ? double_of(bits_of(size) - (inward ? 1 : 0)) : truth.high);
  }

  [[nodiscard]] ULPLAB_HD double allowed(Format format, double got) const {
    return limit + rounding_of(format, got);
  }

  // The slack covers the roundings of the bound itself.
  [[nodiscard]] ULPLAB_HD double proven(Format format, double got) const {
    return (bound + rounding_of(format, got)) * (1 + 0x1p-18);
  }
};

}  // namespace ulplab::judge
