// Double-double numbers with a proven radius, from correctly rounded operations alone, so that the host and
// a GPU give the same bits. An operation that loses nothing adds nothing to the radius. u is 2^-53.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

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

}  // namespace ulplab
