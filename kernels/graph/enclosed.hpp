// The elementwise steps on numbers with a proven radius. Where none can be proven it is infinite, and the
// number is then only an estimate, which later steps go on with.
#pragma once

#include "kernels/graph/evaluator.hpp"
#include "kernels/graph/plain.hpp"
#include "lab/numeric/double_double_functions.hpp"

namespace ulplab::graph {

ULPLAB_HD DoubleDouble centre_of(DoubleDouble x) { return {x.high, x.low}; }
ULPLAB_HD DoubleDouble as_estimate(DoubleDouble x) { return {x.high, x.low, infinity()}; }

// How far the number can be from its high part.
ULPLAB_HD double doubt_of(DoubleDouble x) { return (magnitude(x.low) + x.radius) * radius_growth; }

struct Ordering {
  int sign;  // Of a - b, by their centres.
  bool sure;
};

// Neither may be NaN.
ULPLAB_HD Ordering order_of(DoubleDouble a, DoubleDouble b) {
  const int by_high = a.high > b.high ? 1 : -1;
  const int sign = a.high == b.high ? sign_of(a.low - b.low) : by_high;
  const double radius = a.radius + b.radius;
  // The gap takes three roundings, which the doubled radius and 8 u of the low parts cover.
  const double gap = magnitude((a.high - b.high) + (a.low - b.low));
  return {sign, radius == 0 || gap > (2 * radius) + (0x1p-50 * (magnitude(a.low) + magnitude(b.low)))};
}

// Two maxima differ by no more than their operands do.
ULPLAB_HD DoubleDouble extreme(DoubleDouble a, DoubleDouble b, int direction) {
  if (is_nan(a.high) || is_nan(b.high)) return is_nan(a.high) ? a : b;
  const Ordering order = order_of(a, b);
  const bool first = order.sign == 0 ? is_negative(a.high) == (direction < 0) : order.sign == direction;
  DoubleDouble result = first ? a : b;
  if (!order.sure) result.radius = larger(a.radius, b.radius);
  return result;
}

// At a jump that it cannot settle, a truth is unknown. A bound, which is `rough`, takes in both sides.
ULPLAB_HD DoubleDouble compared(Kind kind, DoubleDouble a, DoubleDouble b, Fineness fineness) {
  if (is_nan(a.high) || is_nan(b.high)) return {0, 0, a.known() && b.known() ? 0 : infinity()};
  const Ordering order = order_of(a, b);
  const bool holds = (order.sign < 0 && kind != Kind::equal) || (order.sign == 0 && kind != Kind::less);
  const double doubt = fineness == Fineness::rough ? 1 : infinity();
  return {holds ? 1.0 : 0.0, 0, order.sure ? 0 : doubt};
}

// These functions never fall.
ULPLAB_CALLED DoubleDouble stepped(Real function, DoubleDouble a, Fineness fineness) {
  const double value = plain_call(function, a.high);
  if (doubt_of(a) == 0) return {value};
  const double reach = (2 * doubt_of(a)) + (0x1p-51 * magnitude(a.high));
  const double jump = plain_call(function, a.high + reach) - plain_call(function, a.high - reach);
  return jump == 0 || (fineness == Fineness::rough && is_finite(jump)) ? DoubleDouble{value, 0, jump}
                                                                       : DoubleDouble::unknown();
}

// The library's value at the high part, within `share` of itself, and the function's steepest slope times the
// argument's doubt d.
ULPLAB_CALLED DoubleDouble by_library(Real function, DoubleDouble a, double share) {
  const double x = a.high;
  const double d = doubt_of(a);
  const double value = plain_call(function, x);
  const bool logarithm = function == Real::log || function == Real::log1p;
  const double above_pole = function == Real::log1p ? 1 + x : x;
  if (d == 0 && (x == 0 || !is_finite(x) || (logarithm && (above_pole <= 0 || value == 0)))) return {value};
  const auto around = [&](double head, double part, double change) {
    return normalised(head, part, (magnitude(part) * share) + change + least_radius);
  };
  if (logarithm) return above_pole > 2 * d ? around(0, value, 2 * d / above_pole) : DoubleDouble::unknown();
  // e^d - 1 <= d (1 + d) up to 1. Beyond, the factor 2 covers the roundings of x + d and of the library.
  if (function == Real::exp) {
    const double change =
        d <= 1 ? value * d * (1 + d) * (1 + share) : 2 * exp(x + d + (0x1p-51 * magnitude(x)));
    return around(0, value, change);
  }
  // erf and tanh near their limits are held as those less a small part. Both slopes fall as |x| grows: erf's
  // is below 1.13 e^-x^2, and tanh's below 4 e^-2|x|.
  if ((function == Real::erf || function == Real::tanh) && magnitude(x) > 1 + (2 * d)) {
    const double size = smaller(magnitude(x), 300.0);
    const double nearest = smaller(magnitude(x) - d, 300.0);
    const bool is_erf = function == Real::erf;
    const double gap = is_erf ? plain_call(Real::erfc, size) : 2 / (1 + exp(2 * size));
    const double change = d > 0 ? 5 * d * exp(is_erf ? -nearest * nearest : -2 * nearest) : 0;
    return around(sign_of(x), with_sign(x > 0, gap), change + (size == 300 ? gap : 0));
  }
  return around(0, value, (function == Real::erf ? 1.13 : 1) * d);
}

// Unknown where an operand is, or where the radius is too wide for the step.
ULPLAB_HD DoubleDouble proven(Kind kind, Real function, DoubleDouble a, DoubleDouble b, Fineness fineness) {
  // CUDA and glibc document at most 5 ULP for these, and this is 32 at the least.
  constexpr double library_share = 0x1p-47;
  switch (kind) {
    case Kind::subtract: b = -b; [[fallthrough]];
    case Kind::scatter_add:
    case Kind::add: return a.is_zero() && b.is_zero() ? DoubleDouble{a.high + b.high} : a + b;
    case Kind::multiply: return a * b;
    case Kind::divide: return a / b;
    default: break;
  }
  if (!a.known()) return a;
  if (function == Real::sqrt) return square_root(a);
  if (shape_of(function).steps) return stepped(function, a, fineness);
  if (fineness >= Fineness::fine && function == Real::exp) return exponential(a);
  if (fineness >= Fineness::fine && function == Real::log) return natural_log(a);
  return by_library(function, a, fineness == Fineness::rough ? 0 : library_share);
}

ULPLAB_CALLED DoubleDouble estimated(Kind kind, Real function, DoubleDouble a, DoubleDouble b) {
  const DoubleDouble result = proven(kind, function, centre_of(a), centre_of(b), Fineness::fine);
  if (result.known()) return as_estimate(result);
  // A sum near the largest number, such as a score and a finite mask, keeps its small term in the low part.
  if (kind == Kind::add || kind == Kind::subtract) {
    const DoubleDouble term = kind == Kind::add ? b : -b;
    const Split<double> heads = two_sum(a.high, term.high);
    const Split<double> sum = two_sum(heads.value, heads.error + (a.low + term.low));
    if (is_finite(sum.value) && is_finite(sum.error)) return as_estimate({sum.value, sum.error});
  }
  return as_estimate({plain(kind, function, a.high, b.high, 0)});
}

ULPLAB_HD DoubleDouble enclosed(Kind kind, Real function, DoubleDouble a, DoubleDouble b, DoubleDouble c,
                                Fineness fineness) {
  switch (kind) {
    case Kind::negate: return -a;
    case Kind::abs: return is_negative(a.high) ? -a : a;
    case Kind::is_nan: return {is_nan(a.high) ? 1.0 : 0.0, 0, a.known() ? 0 : infinity()};
    case Kind::less:
    case Kind::less_equal:
    case Kind::equal: return compared(kind, a, b, fineness);
    case Kind::minimum:
    case Kind::maximum: return extreme(a, b, kind == Kind::maximum ? 1 : -1);
    case Kind::select: {
      const DoubleDouble chosen = a.high != 0 ? b : c;
      return a.radius == 0 || 2 * a.radius < magnitude(a.high) ? chosen : as_estimate(chosen);
    }
    case Kind::scatter_add:
    case Kind::add:
    case Kind::subtract:
    case Kind::multiply:
    case Kind::divide:
    case Kind::call: {
      const DoubleDouble result = proven(kind, function, a, b, fineness);
      return result.known() ? result : estimated(kind, function, a, b);
    }
    default: return a;  // The rest change no value, or are not elementwise.
  }
}

}  // namespace ulplab::graph
