// The error measures in exact rational arithmetic, sharing no code with the product: the oracle's oracle.
#pragma once

#include <cmath>

#include <boost/multiprecision/cpp_int.hpp>

#include "ulplab/detail/rounding.hpp"

namespace ulplab::rational {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int::backend_type,
                                              boost::multiprecision::et_off>;
using Rational = boost::multiprecision::number<boost::multiprecision::cpp_rational::backend_type,
                                               boost::multiprecision::et_off>;

inline Rational two_to(int e) {
  return e >= 0 ? Rational(Integer(1) << e) : Rational(Integer(1), Integer(1) << -e);
}

inline Rational of(double x) {
  int exponent = 0;
  const auto whole = static_cast<i64>(std::ldexp(std::frexp(x, &exponent), 53));
  return Rational(whole) * two_to(exponent - 53);
}

inline int floor_log2(const Rational& r) {
  const int guess = static_cast<int>(msb(abs(numerator(r)))) - static_cast<int>(msb(denominator(r)));
  return abs(r) < two_to(guess) ? guess - 1 : guess;
}

inline int ulp_power(Format format, const Rational& r) {
  return std::clamp(r == 0 ? format.emin() : floor_log2(r), format.emin(), format.emax()) -
         format.fraction_bits;
}

// For formats that have an infinity.
inline double rounded(Format format, const Rational& r, Rounding rounding = Rounding::nearest_even) {
  const int power = ulp_power(format, r);
  const Rational scaled = abs(r) / two_to(power);
  Integer whole = numerator(scaled) / denominator(scaled);
  const Rational twice_rest = 2 * (scaled - Rational(whole));
  const bool outward = rounding == (r < 0 ? Rounding::down : Rounding::up);
  const bool nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  const bool tie_goes_up = rounding == Rounding::nearest_away || whole % 2 == 1;
  if (nearest ? twice_rest > 1 || (twice_rest == 1 && tie_goes_up) : outward && twice_rest > 0) ++whole;
  double size = nearest || outward ? HUGE_VAL : format.max_finite();
  if (Rational(whole) * two_to(power) <= of(format.max_finite()))
    size = std::ldexp(whole.convert_to<double>(), power);
  return r < 0 ? -size : size;
}

inline Rational ulp_error(Format format, double got, const Rational& r) {
  return abs(of(got) - r) / two_to(ulp_power(format, r));
}

}  // namespace ulplab::rational
