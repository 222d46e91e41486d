// Double-double numbers with a proven radius, from correctly rounded operations alone, so that the host and
// a GPU give the same bits. An operation that loses nothing adds nothing to the radius.
#pragma once

#include <cmath>

#include "lab/elementary.hpp"

namespace ulplab::judge {

// The number is within `radius` of high + low, and high is their rounded sum. With a radius of 0, a high that
// is infinite or NaN is the value itself. An infinite radius stands for no knowledge.
struct Wide {
  double high = 0;
  double low = 0;
  double radius = 0;

  [[nodiscard]] ULPLAB_HD bool known() const { return radius < infinity(); }
  [[nodiscard]] ULPLAB_HD bool is_zero() const { return high == 0 && radius == 0; }
  [[nodiscard]] ULPLAB_HD bool is_special() const { return is_zero() || !is_finite(high) || !known(); }
  [[nodiscard]] ULPLAB_HD double distance(double x) const { return magnitude((x - high) - low); }
};

// It covers whatever an operation loses to underflow.
inline constexpr double least_radius = 0x1p-1000;

ULPLAB_HD Wide unknown() { return {0, 0, infinity()}; }

// Knuth's two-sum.
ULPLAB_HD Wide exact_sum(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

// The factor covers the roundings of the radius itself.
ULPLAB_HD Wide normalised(double high, double low, double radius) {
  const Wide sum = exact_sum(high, low);
  if (!(magnitude(sum.high) < 0x1p1020 && radius < infinity())) return unknown();
  return {sum.high, sum.low, radius * (1 + 0x1p-48)};
}

ULPLAB_HD Wide operator-(Wide a) { return {-a.high, -a.low, a.radius}; }

ULPLAB_HD Wide operator+(Wide a, Wide b) {
  if (!a.known() || !b.known()) return unknown();
  if (!is_finite(a.high) || !is_finite(b.high)) return {a.high + b.high};
  const Wide heads = exact_sum(a.high, b.high);
  const double tails = magnitude(a.low) + magnitude(b.low);
  return normalised(heads.high, heads.low + (a.low + b.low),
                    a.radius + b.radius + (tails > 0 ? 0x1p-51 * (tails + magnitude(heads.low)) : 0));
}

ULPLAB_HD Wide operator-(Wide a, Wide b) { return a + -b; }

// Beside a zero, an infinity or a NaN, only the other operand's sign counts.
ULPLAB_HD Wide by_signs(Wide a, Wide b, double result) {
  const auto clear = [](Wide x) { return x.radius == 0 || x.radius <= magnitude(x.high) / 2; };
  const bool settled = a.known() && b.known() && (result == 0 || (clear(a) && clear(b)));
  return settled ? Wide{result} : unknown();
}

ULPLAB_HD Wide operator*(Wide a, Wide b) {
  const double product = a.high * b.high;
  if (a.is_special() || b.is_special()) return by_signs(a, b, product);
  const double error = fma(a.high, b.high, -product);
  const double cross = magnitude(a.high * b.low) + magnitude(a.low * b.high);
  const bool exact = a.low == 0 && b.low == 0 && a.radius == 0 && b.radius == 0;
  const double radius = (magnitude(a.high) * b.radius) + ((magnitude(b.high) + b.radius) * a.radius) +
                        (0x1p-50 * (cross + magnitude(error))) + least_radius;
  return normalised(product, error + ((a.high * b.low) + (a.low * b.high)),
                    exact && magnitude(product) > 0x1p-900 ? 0 : radius);
}

// a / b = q + (a - q b) / b.
ULPLAB_HD Wide operator/(Wide a, Wide b) {
  const double quotient = a.high / b.high;
  const double doubt = magnitude(b.low) + b.radius;
  if (doubt > magnitude(b.high) / 2) return unknown();
  if (a.is_special() || b.is_special()) return by_signs(a, b, quotient);
  if (!is_finite(quotient)) return unknown();
  const Wide rest = a - (Wide{quotient} * b);
  if (rest.is_zero()) return {quotient};
  const double more = rest.high / b.high;
  const double lost = rest.radius + magnitude(rest.low) + (magnitude(more) * doubt);
  return normalised(quotient, more,
                    (2 * lost / magnitude(b.high)) + (0x1p-52 * magnitude(more)) + least_radius);
}

// sqrt(s^2 + r) = s + r / 2s, to within r^2 / s^3 if |r| <= s^2 / 2.
ULPLAB_HD Wide square_root(Wide a) {
  if (a.radius > magnitude(a.high) / 4) return unknown();
  const double root = sqrt(a.high);
  if (a.is_special() || a.high < 0) return a.known() ? Wide{root} : a;
  const Wide rest = a - (Wide{root} * Wide{root});
  if (rest.is_zero()) return {root};
  const double reach = (magnitude(rest.high) + rest.radius) / root;
  return normalised(root, rest.high / (2 * root),
                    ((rest.radius + magnitude(rest.low)) / root) + (reach * ((reach / root) + 0x1p-52)));
}

// a b + c for ordinary numbers, to about 2^-103 if nothing cancels. It keeps no radius.
ULPLAB_HD Wide multiply_add(Wide a, Wide b, double c) {
  const double product = a.high * b.high;
  const Wide sum = exact_sum(product, c);
  const double low = sum.low + fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -product)));
  const double high = sum.high + low;
  return {high, low - (high - sum.high)};
}

// log 2 in three parts. The first has 32 bits, so that its multiples are exact.
inline constexpr double ln2_head = 0x1.62e42feep-1;
inline constexpr double ln2_middle = 0x1.a39ef35793c76p-33;
inline constexpr double ln2_tail = 0x1.cc01f97b57a08p-87;

// e^x = 2^k e^r, with |r| < 0.35. The series of 14! e^r has whole coefficients up to r^14, and the rest is
// below 2^-63 of it, so binary64 will do there. The radius allows 2^-96 for about 2^-101 of rounding.
ULPLAB_HD Wide exponential(Wide x) {
  if (x.is_zero()) return {1};
  if (!is_finite(x.high)) return {x.high < 0 ? 0 : x.high};
  if (x.high + (2 * x.radius) < -700) return {least_radius, 0, least_radius};
  if (!(x.high < 700 && x.radius < 0.5)) return unknown();
  const double k = rint(x.high / ln2_head);
  const Wide r = (Wide{x.high - (k * ln2_head)} + Wide{x.low}) - (Wide{k} * Wide{ln2_middle, ln2_tail});
  double rest = 1;
  for (int n = 24; n > 14; --n) rest = fma(rest, r.high * (1.0 / n), n > 15 ? 1 : 0);
  Wide series = exact_sum(1, rest);
  double coefficient = 1;
  for (int n = 14; n > 0; --n) series = multiply_add(series, r, coefficient *= n);
  const Wide value = series / Wide{coefficient};
  const double scale = power_of_two(static_cast<int>(k));
  return {value.high * scale, value.low * scale,
          (value.high * scale * (0x1p-96 + (2 * x.radius))) + least_radius};
}

// log x = y + log(1 + t) for t = x e^-y - 1, and log(1 + t) is within t^2 of t.
ULPLAB_HD Wide natural_log(Wide x) {
  if (x.radius > magnitude(x.high) / 4) return unknown();
  if (x.is_special() || x.high < 0) return {x.high == 0 ? -infinity() : sqrt(x.high)};
  const double y = logarithm(x.high);
  Wide t = (x * exponential({-y})) - Wide{1};
  const double reach = magnitude(t.high) + t.radius;
  if (!(reach < 0.4)) return unknown();
  if (reach > 0) t.radius += (reach * reach) + least_radius;
  return Wide{y} + t;
}

}  // namespace ulplab::judge
