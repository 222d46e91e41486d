// Double-double numbers with a proven radius, from correctly rounded operations alone, so that the host and
// a GPU give the same bits. An operation that loses nothing adds nothing to the radius. u is 2^-53.
#pragma once

#include <cmath>

#include "lab/numeric/elementary.hpp"
#include "lab/numeric/two_sum.hpp"

namespace ulplab {

// The number is within `radius` of high + low, and high is their rounded sum, so |low| <= u |high|. With a
// radius of 0, a high that is infinite or NaN is the value itself. An infinite radius stands for no
// knowledge.
struct DoubleDouble {
  double high = 0;
  double low = 0;
  double radius = 0;

  ULPLAB_HD static DoubleDouble unknown() { return {0, 0, infinity()}; }

  [[nodiscard]] ULPLAB_HD bool known() const { return radius < infinity(); }
  [[nodiscard]] ULPLAB_HD bool is_zero() const { return high == 0 && radius == 0; }
  [[nodiscard]] ULPLAB_HD bool is_special() const { return is_zero() || !is_finite(high) || !known(); }
  [[nodiscard]] ULPLAB_HD double below(double x) const { return (x - high) - low; }
  [[nodiscard]] ULPLAB_HD double distance(double x) const { return magnitude(below(x)); }
};

// An underflow loses at most 2^-1075, so this covers 2^75 of them. It is itself a normal number.
inline constexpr double least_radius = 0x1p-1000;

// The error of a product is a multiple of u^2 times it, so it is a double above 2^-968.
inline constexpr double least_exact_product = 0x1p-900;

// Below this, a sum of up to 16 numbers cannot overflow.
inline constexpr double largest_double_double = 0x1p1020;

// 1 + 32 u. A radius below takes at most 10 roundings, and puts |high| for |high + low| at most twice.
inline constexpr double radius_growth = 1 + 0x1p-48;

ULPLAB_HD DoubleDouble normalised(double high, double low, double radius) {
  const Split<double> sum = two_sum(high, low);
  if (!(magnitude(sum.value) < largest_double_double && radius < infinity())) return DoubleDouble::unknown();
  return {sum.value, sum.error, radius * radius_growth};
}

ULPLAB_HD DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low, a.radius}; }

ULPLAB_HD DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  // Two additions of the low parts, each wrong by u of their sizes; doubled, since it may round down.
  constexpr double rounding = 0x1p-51;
  if (!a.known() || !b.known()) return DoubleDouble::unknown();
  if (!is_finite(a.high) || !is_finite(b.high)) return {a.high + b.high};
  const Split<double> heads = two_sum(a.high, b.high);
  const double tails = magnitude(a.low) + magnitude(b.low);
  return normalised(heads.value, heads.error + (a.low + b.low),
                    a.radius + b.radius + (tails > 0 ? rounding * (tails + magnitude(heads.error)) : 0));
}

ULPLAB_HD DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

// Beside a zero, an infinity or a NaN, only the other operand's sign counts.
ULPLAB_HD DoubleDouble by_signs(DoubleDouble a, DoubleDouble b, double result) {
  const auto clear = [](DoubleDouble x) { return x.radius == 0 || x.radius <= magnitude(x.high) / 2; };
  const bool settled = a.known() && b.known() && (result == 0 || (clear(a) && clear(b)));
  return settled ? DoubleDouble{result} : DoubleDouble::unknown();
}

ULPLAB_HD DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  // The cross terms take three roundings, and a.low b.low, which is left out, is below u of them: 4 u,
  // doubled.
  constexpr double rounding = 0x1p-50;
  const double product = a.high * b.high;
  if (a.is_special() || b.is_special()) return by_signs(a, b, product);
  const double error = fma(a.high, b.high, -product);
  const double cross = magnitude(a.high * b.low) + magnitude(a.low * b.high);
  const bool exact = a.low == 0 && b.low == 0 && a.radius == 0 && b.radius == 0;
  const double radius = (magnitude(a.high) * b.radius) + ((magnitude(b.high) + b.radius) * a.radius) +
                        (rounding * (cross + magnitude(error))) + least_radius;
  return normalised(product, error + ((a.high * b.low) + (a.low * b.high)),
                    exact && magnitude(product) > least_exact_product ? 0 : radius);
}

// The low part of a quotient or a root is one division, wrong by u of itself; doubled.
inline constexpr double division_rounding = 0x1p-52;

// a / b = q + r / b for r = a - q b. With m = r.high / b.high, r / b - m is (r - m b) / b, whose numerator
// is at most `lost`, and |b| >= |b.high| / 2.
ULPLAB_HD DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double quotient = a.high / b.high;
  const double doubt = magnitude(b.low) + b.radius;
  if (doubt > magnitude(b.high) / 2) return DoubleDouble::unknown();
  if (a.is_special() || b.is_special()) return by_signs(a, b, quotient);
  if (!is_finite(quotient)) return DoubleDouble::unknown();
  const DoubleDouble rest = a - (DoubleDouble{quotient} * b);
  if (rest.is_zero()) return {quotient};
  const double more = rest.high / b.high;
  const double lost = rest.radius + magnitude(rest.low) + (magnitude(more) * doubt);
  return normalised(quotient, more,
                    (2 * lost / magnitude(b.high)) + (division_rounding * magnitude(more)) + least_radius);
}

// sqrt(s^2 + r) = s + r / 2s, to within r^2 / s^3 if |r| <= s^2 / 2.
ULPLAB_HD DoubleDouble square_root(DoubleDouble a) {
  if (a.radius > magnitude(a.high) / 4) return DoubleDouble::unknown();
  const double root = sqrt(a.high);
  if (a.is_special() || a.high < 0) return a.known() ? DoubleDouble{root} : a;
  const DoubleDouble rest = a - (DoubleDouble{root} * DoubleDouble{root});
  if (rest.is_zero()) return {root};
  const double reach = (magnitude(rest.high) + rest.radius) / root;
  return normalised(root, rest.high / (2 * root),
                    ((rest.radius + magnitude(rest.low)) / root) +
                        (reach * ((reach / root) + division_rounding)) + least_radius);
}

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
