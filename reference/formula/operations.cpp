#include "reference/formula/operations.hpp"

#include "lab/numeric/real.hpp"
#include "reference/evaluate.hpp"

namespace ulplab::reference {
namespace {

std::optional<double> as_double(const Interval& x) {
  const double value = mpfr_get_d(x.low, MPFR_RNDN);
  return is_nan(value) || (x.is_point() && mpfr_cmp_d(x.low, value) == 0) ? std::optional(value)
                                                                          : std::nullopt;
}

bool is_special(const Interval& x) { return x.is_point() && mpfr_regular_p(x.low) == 0; }

// With an end at 0 signed as the members are.
Interval signed_ends(Interval x) {
  if (x.is_point()) return x;
  if (mpfr_zero_p(x.low) != 0) mpfr_set_zero(x.low, 1);
  if (mpfr_zero_p(x.high) != 0) mpfr_set_zero(x.high, -1);
  return x;
}

Known monotonic(Real function, int direction, const Interval& argument, Precision precision) {
  const Interval x = signed_ends(argument);
  Interval result = outward(precision, [&](Float& r, mpfr_rnd_t to) {
    const mpfr_rnd_t side = direction > 0 ? to : opposite(to);
    if (const Unary unary = unary_of(function)) {
      unary(r, end(x, side), to);
    } else {
      // The functions that MPFR lacks are known only at doubles.
      r = end(evaluate({function, mpfr_get_d(end(x, side), side)}, Rounding::nearest_even, precision), to);
    }
  });
  if (is_nan_point(result) || mpfr_nan_p(result.high) != 0 ||
      (shape_of(function).steps && !result.is_point()))
    return std::nullopt;
  return result;
}

// `slope` bounds the derivative's size over the interval.
Known by_slope(Real function, const Interval& x, double slope, Precision precision) {
  // Reducing a vast argument would take as many bits.
  if (mpfr_number_p(x.low) == 0 || (mpfr_regular_p(x.low) != 0 && mpfr_get_exp(x.low) > 1 << 14) ||
      !is_finite(slope))
    return std::nullopt;
  Float reach(64);
  mpfr_sub(reach, x.high, x.low, MPFR_RNDU);
  mpfr_mul_d(reach, reach, slope, MPFR_RNDU);
  return outward(precision, [&](Float& r, mpfr_rnd_t to) {
    unary_of(function)(r, x.low, to);
    (to == MPFR_RNDD ? mpfr_sub : mpfr_add)(r, r, reach, to);
  });
}

// Between two poles the digamma function rises, so if it has one sign at both ends, log|G| is monotonic.
Known gamma(Real function, const Interval& x, Precision precision) {
  const Known whole = monotonic(Real::floor, 1, x, precision);
  if (mpfr_sgn(x.low) <= 0 && (!whole || mpfr_integer_p(x.low) != 0)) return std::nullopt;
  const Interval slope = outward(53, [&](Float& r, mpfr_rnd_t to) { mpfr_digamma(r, end(x, to), to); });
  if (side_of(slope) == 0) return std::nullopt;
  Float value(53);
  mpfr_gamma(value, x.low, MPFR_RNDA);
  return monotonic(function, side_of(slope) * (function == Real::tgamma && mpfr_signbit(value) != 0 ? -1 : 1),
                   x, precision);
}

// For a function that is monotonic in each argument over the box. A corner such as 0 times infinity is not
// attained, and the others then hold the extremes.
Interval over_corners(Binary binary, const Interval& a, const Interval& b, Precision precision) {
  const Interval x = signed_ends(a);
  const Interval y = signed_ends(b);
  return outward(precision, [&](Float& r, mpfr_rnd_t to) {
    Float corner(precision);
    mpfr_set_nan(r);
    for (const Float* u : {&x.low, &x.high}) {
      for (const Float* v : {&y.low, &y.high}) {
        if ((u == &x.high && x.is_point()) || (v == &y.high && y.is_point())) continue;
        binary(corner, *u, *v, to);
        (to == MPFR_RNDD ? mpfr_min : mpfr_max)(r, r, corner, to);
      }
    }
  });
}

// Beside a zero, an infinity or a NaN, only the other operand's sign counts.
Known by_signs(Real function, const Interval& x, const Interval& y, Precision precision) {
  const bool signless = is_nan_point(x) || is_nan_point(y) || function == Real::add ||
                        (function == Real::multiply && (is_zero_point(x) || is_zero_point(y)));
  const auto stand_in = [&](const Interval& v) {
    return is_special(v) ? mpfr_get_d(v.low, MPFR_RNDN) : with_sign(side_of(v) < 0, 1);
  };
  if (!signless && side_of(is_special(x) ? y : x) == 0) return std::nullopt;
  return evaluate({function, stand_in(x), stand_in(y)}, Rounding::nearest_even, precision);
}

Known power(const Interval& x, const Interval& y, Precision precision) {
  if (is_zero_point(y) || order(x, Interval(53, 1)) == 0) return Interval(53, 1);
  if (is_nan_point(x)) return side_of(y) != 0 ? Known(x) : std::nullopt;
  if (is_nan_point(y)) return order(x, Interval(53, 1)) ? Known(y) : std::nullopt;
  if (is_special(y)) return std::nullopt;
  const bool positive = side_of(x) > 0 || (is_zero_point(x) && mpfr_signbit(x.low) == 0);
  if (positive)
    return is_special(x) && side_of(y) == 0 ? std::nullopt : Known(over_corners(mpfr_pow, x, y, precision));
  if (side_of(x) == 0 || is_special(x)) return std::nullopt;
  if (y.is_point() && mpfr_integer_p(y.low) != 0) return over_corners(mpfr_pow, x, y, precision);
  const bool fractional = y.is_point() || monotonic(Real::floor, 1, y, precision).has_value();
  return fractional ? Known(Interval(53, quiet_nan())) : std::nullopt;
}

// x - n y, where n is the quotient rounded as the function has it.
Known leftover(Real function, const Interval& x, const Interval& y, Precision precision) {
  Known result = apply(Real::divide, x, y, precision);
  if (result) result = apply(function == Real::fmod ? Real::trunc : Real::rint, *result, precision);
  if (result && is_zero_point(*result)) return x;
  if (result) result = apply(Real::multiply, *result, y, precision);
  return result && !is_special(x) ? apply(Real::add, x, negated(*result), precision) : std::nullopt;
}

}  // namespace

int side_of(const Interval& x) {
  if (is_nan_point(x)) return 0;
  return static_cast<int>(mpfr_sgn(x.low) >= 0 && mpfr_sgn(x.high) > 0) -
         static_cast<int>(mpfr_sgn(x.high) <= 0 && mpfr_sgn(x.low) < 0);
}

std::optional<int> order(const Interval& a, const Interval& b) {
  if (is_nan_point(a) || is_nan_point(b)) return std::nullopt;
  if (a.is_point() && b.is_point()) return std::clamp(mpfr_cmp(a.low, b.low), -1, 1);
  if (mpfr_lessequal_p(a.high, b.low) != 0) return -1;
  return mpfr_lessequal_p(b.high, a.low) != 0 ? std::optional(1) : std::nullopt;
}

Known absolute(Interval x) {
  if (!x.is_point() && side_of(x) == 0) {
    // It may be 0, which an open interval must pass.
    mpfr_neg(x.low, x.low, MPFR_RNDN);
    if (mpfr_greater_p(x.low, x.high) != 0) x.high = x.low;
    mpfr_neg(x.low, x.high, MPFR_RNDD);
    return x;
  }
  const bool negative = x.is_point() ? mpfr_signbit(x.low) != 0 : side_of(x) < 0;
  return negative ? negated(std::move(x)) : x;
}

Known apply(Real function, const Interval& argument, Precision precision) {
  if (const auto value = as_double(argument))
    return evaluate({function, *value}, Rounding::nearest_even, precision);
  const Shape shape = shape_of(function);
  const Interval x = shape.even ? absolute(argument).value_or(argument) : argument;
  const auto from_low = order(x, Interval(53, shape.low));
  const auto from_high = order(x, Interval(53, shape.high));
  if (from_low == -1 || from_high == 1) return Interval(53, quiet_nan());
  if (!from_low || !from_high || (shape.even && side_of(x) == 0)) return std::nullopt;
  if (shape.direction != 0) return monotonic(function, shape.direction, x, precision);
  if (function == Real::tgamma || function == Real::lgamma) return gamma(function, x, precision);
  // Near 0, where a slope alone would lose the sign of the difference from 0 or 1.
  const bool small = mpfr_cmp_d(x.low, -0.25) > 0 && mpfr_cmp_d(x.high, 0.25) < 0;
  if (small && (function == Real::sin || function == Real::sinpi || function == Real::j1))
    return monotonic(function, 1, x, precision);
  if (small && side_of(x) != 0 && (function == Real::cos || function == Real::cospi || function == Real::j0))
    return monotonic(function, -side_of(x), x, precision);
  // |Y0'| = |Y1| and |Y1'| <= |Y0| + |Y1| / x are below 2 + 2 / x^2. The others' slopes are at most pi.
  const double least = mpfr_get_d(x.low, MPFR_RNDD);
  return by_slope(function, x, function == Real::y0 || function == Real::y1 ? 3 + (3 / least / least) : 4,
                  precision);
}

Known apply(Real function, const Interval& x, const Interval& y, Precision precision) {
  const Binary binary = binary_of(function);
  const bool remainder = function == Real::fmod || function == Real::remainder;
  if (x.is_point() && y.is_point())
    return correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return binary(r, x.low, y.low, to); });
  if (function == Real::pow) return power(x, y, precision);
  if (is_nan_point(x) || is_nan_point(y)) return Interval(53, quiet_nan());
  if (remainder) return leftover(function, x, y, precision);
  if (function == Real::atan2) {
    if (side_of(x) == 0 && side_of(y) <= 0) return std::nullopt;
    return over_corners(binary, x, y, precision);
  }
  if (function == Real::hypot) {
    if ((side_of(x) == 0 && !x.is_point()) || (side_of(y) == 0 && !y.is_point())) return std::nullopt;
    return over_corners(binary, x, y, precision);
  }
  if (function == Real::add && (is_zero_point(x) || is_zero_point(y))) return is_zero_point(x) ? y : x;
  if (is_special(x) || is_special(y)) return by_signs(function, x, y, precision);
  if (function == Real::add)
    return outward(precision, [&](Float& r, mpfr_rnd_t to) { mpfr_add(r, end(x, to), end(y, to), to); });
  if (function == Real::divide && side_of(y) == 0) return std::nullopt;
  return over_corners(binary, x, y, precision);
}

}  // namespace ulplab::reference
