// The two measures of error, for float, double, __half and __nv_bfloat16, in host and device code.
// docs/errors.md defines them. Flush-to-zero and nvcc's --use_fast_math do not affect them.
#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error \
    "ulplab: -ffast-math and -Ofast would let NaN pass. Add -fno-finite-math-only after them for this file."
#endif

#include "ulplab/detail/dyadic.hpp"
#include "ulplab/detail/error.hpp"

namespace ulplab {

// How many steps from one value of T to the next lead from a to b. +0 and -0 are one value, and so are all
// NaNs. If a and b differ and either is NaN or infinite, it is ULLONG_MAX, which no finite pair reaches.
template <class T>
[[nodiscard]] ULPLAB_HD unsigned long long ulp_distance(T a, T b) {
  constexpr Format format = detail::format_for<T>();
  const double x = detail::value_of(a);
  const double y = detail::value_of(b);
  // Finite values are never compared: where denormals are zero two of them are equal, and g++ 13 then takes
  // one for the other.
  if (is_finite(x) && is_finite(y)) return steps_between(format, x, y);
  return classify(format, x, {y, false}).special_mismatch ? ~0ULL : 0;
}

// |result - reference| / ulp(reference), in units of T's last place, rounded up. A correctly rounded result
// has at most 0.5. The reference counts as exact, and may be wider than T: on the host, even a long double.
// A matching NaN or infinity, and a correct overflow, give 0. Any other NaN or infinity gives infinity.
template <class T, class Reference>
[[nodiscard]] ULPLAB_HD double ulp_error(T result, Reference reference) {
  constexpr Format format = detail::format_for<T>();
  const detail::Dyadic truth = detail::dyadic(reference);
  const double got = detail::value_of(result);
  if (const Rounded nearest = detail::nearest(format, truth); !is_finite(got) || !is_finite(nearest.value))
    return classify(format, got, nearest).special_mismatch ? infinity() : 0;
  const detail::Dyadic gap = detail::separation(detail::dyadic(result), truth);
  if (gap.whole == 0) return 0;
  Unrounded error = detail::leading_bits(gap);
  error.exponent -= ulp_exponent(format, truth.exponent());
  return round_to(detail::format_for<double>(), error, {Rounding::up, false}).value;
}

}  // namespace ulplab
