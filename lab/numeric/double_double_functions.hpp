// The exponential and the logarithm of double-doubles, to nearly all of their bits.
#pragma once

#include "lab/numeric/double_double.hpp"
#include "lab/numeric/elementary.hpp"

namespace ulplab {

// a b + c for ordinary numbers with |a b| < |c|, to 8 u^2 if nothing cancels. It keeps no radius.
ULPLAB_HD DoubleDouble multiply_add(DoubleDouble a, DoubleDouble b, double c) {
  const double product = a.high * b.high;
  const Split<double> sum = ordered_two_sum(c, product);
  const Split<double> all = ordered_two_sum(
      sum.value, sum.error + fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -product))));
  return {all.value, all.error};
}

// log 2 in three parts. The first has 32 bits, so that its multiples are exact.
inline constexpr double ln2_head = 0x1.62e42feep-1;
inline constexpr double ln2_middle = 0x1.a39ef35793c76p-33;
inline constexpr double ln2_tail = 0x1.cc01f97b57a08p-87;

// e^x = 2^k e^r, with |r| < 0.35. The series of 14! e^r has whole coefficients up to r^14, and the rest is
// below 2^-63 of it, so binary64 will do there.
ULPLAB_HD DoubleDouble exponential(DoubleDouble x) {
  // e^-700 is below least_radius, and e^700 below largest_double_double.
  constexpr double reach = 700;
  // Each step of Horner's rule errs by 8 u^2 and passes on at most 0.35 of what it got. With the reduction
  // and the division that is under 32 u^2, and this is 32 times as much.
  constexpr double rounding = 0x1p-96;
  if (x.is_zero()) return {1};
  if (!is_finite(x.high)) return {x.high < 0 ? 0 : x.high};
  if (x.high + (2 * x.radius) < -reach) return {least_radius, 0, least_radius};
  // Up to 1/2, e^d - 1 < 2 d.
  if (!(x.high < reach && x.radius < 0.5)) return DoubleDouble::unknown();
  const double k = rint(x.high / ln2_head);
  const DoubleDouble r = (DoubleDouble{x.high - (k * ln2_head)} + DoubleDouble{x.low}) -
                         (DoubleDouble{k} * DoubleDouble{ln2_middle, ln2_tail});
  double rest = 1;
  for (int n = 24; n > 14; --n) rest = fma(rest, r.high * (1.0 / n), n > 15 ? 1 : 0);
  const Split<double> start = ordered_two_sum(1.0, rest);
  DoubleDouble series{start.value, start.error};
  double coefficient = 1;
  for (int n = 14; n > 0; --n) series = multiply_add(series, r, coefficient *= n);
  const DoubleDouble value = series / DoubleDouble{coefficient};
  const double scale = power_of_two(static_cast<int>(k));
  return {value.high * scale, value.low * scale,
          (value.high * scale * (rounding + (2 * x.radius))) + least_radius};
}

// log x = y + log(1 + t) for t = x e^-y - 1, and log(1 + t) is within t^2 of t for |t| < 0.68.
ULPLAB_HD DoubleDouble natural_log(DoubleDouble x) {
  constexpr double most_t = 0.4;
  if (x.radius > magnitude(x.high) / 4) return DoubleDouble::unknown();
  if (x.is_special() || x.high < 0) return {x.high == 0 ? -infinity() : sqrt(x.high)};
  const double y = logarithm(x.high);
  DoubleDouble t = (x * exponential({-y})) - DoubleDouble{1};
  const double reach = magnitude(t.high) + t.radius;
  if (!(reach < most_t)) return DoubleDouble::unknown();
  if (reach > 0) t.radius += (reach * reach) + least_radius;
  return DoubleDouble{y} + t;
}

}  // namespace ulplab
