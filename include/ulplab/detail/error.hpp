// The error measures, for a computed result y and an exact result r. docs/errors.md defines them.
#pragma once

#include "ulplab/detail/rounding.hpp"

namespace ulplab {

// log2 ulp(r), given floor(log2|r|).
ULPLAB_HD int ulp_exponent(Format format, int exponent) {
  return smaller(larger(exponent, format.emin()), format.emax()) - format.fraction_bits;
}

ULPLAB_HD double ulp(Format format, double r) {
  return power_of_two(ulp_exponent(format, exponent_field(r)));
}

// How many representable values lie between two finite values of the format. The zeros are one value.
ULPLAB_HD u64 steps_between(Format format, double a, double b) {
  const u64 i = ordinal(format, a);
  const u64 j = ordinal(format, b);
  return is_negative(a) != is_negative(b) ? i + j : larger(i, j) - smaller(i, j);
}

// How one result compares with the truth.
struct Outcome {
  // Never below the true errors: rounded up when they come from MPFR, ceilings when from a screen.
  double ulp = 0;       // |y - r| / ulp(r)
  double absolute = 0;  // |y - r|
  double relative = 0;  // |y - r| / max(|r|, smallest normal)

  double signed_ulp = 0;  // The best estimate of (y - r) / ulp(r).
  u64 steps = 0;          // From y to the rounded r.
  bool measured = false;  // y and r are finite, and y is not the correct result of an overflow.
  bool special_mismatch = false;
  bool flushed = false;
  bool wrong_zero_sign = false;
};

// The part of an outcome that needs only the rounded truth.
ULPLAB_HD Outcome classify(Format format, double got, Rounded truth) {
  Outcome outcome;
  if (got == truth.value) {
    outcome.measured = is_finite(got) && !truth.overflow;
    outcome.wrong_zero_sign = bits_of(got) != bits_of(truth.value);
  } else if (is_finite(got) && is_finite(truth.value)) {
    outcome.measured = true;
    outcome.steps = steps_between(format, got, truth.value);
    outcome.flushed = got == 0 && magnitude(truth.value) < format.min_normal();
  } else {
    outcome.special_mismatch = !(is_nan(got) && is_nan(truth.value));
  }
  return outcome;
}

}  // namespace ulplab
