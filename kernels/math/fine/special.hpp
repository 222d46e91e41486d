// The error functions, the gamma function and the Bessel functions of fine numbers, with no tables.
#pragma once

#include "kernels/math/fine/elementary.hpp"
#include "lab/numeric/real.hpp"

namespace ulplab::fine {

ULPLAB_HD Fine two_over_root_pi() { return constant({0x1.20dd750429b6dp+0, 0x1.1ae3a914fed80p-56}); }
ULPLAB_HD Fine root_two() { return constant({0x1.6a09e667f3bcdp+0, -0x1.bdd3413b26456p-54}); }

// erf a / (2 a / sqrt pi), in -a^2 >= -1/4. The tail starts at a^12 / (6! 13) < 2^-25, and the rest is below
// 2^-80.
struct ErrorFunctionSeries {
  static constexpr int head = 6;
  static constexpr int last = 15;
  ULPLAB_HD static constexpr double at(int k) { return 83160 / (factorial(k) * ((2 * k) + 1)); }
};

// For |a| <= 1/2, where the slope of that sum is below 1.
ULPLAB_FINE Fine small_erf(Fine a) {
  const DoubleDouble x = unscaled(a);
  const Twofold sum = normalised_sum<ErrorFunctionSeries>(-(twofold(x) * twofold(x)));
  return multiply(multiply(a, two_over_root_pi()), {within(sum, 0x1p-75, x.radius)});
}

// erfcx a from 1/4 on, by the trapezoidal rule with step h (Matta and Reichel, 1971):
//   (2 a h / pi) (1 / (2 a^2) + sum of e^(-n^2 h^2) / (n^2 h^2 + a^2)) - 2 e^(a^2) / (e^(2 pi a / h) - 1),
// without the last term from a = pi / h on. It errs by about e^(-pi^2 / h^2) = 2^-86. The sum's tail starts
// at e^(-11^2 h^2) < 2^-28, and ends below 2^-85. The slope of the sum's logarithm is below 2 / a.
ULPLAB_FINE Fine large_erfcx(Fine a) {
  constexpr double h = 13.0 / 32;
  // From there on the next term of the expansion at infinity, 1 / (2 a^2), is below 2^-100.
  if (is_above(a, 50)) return divide(multiply(two_over_root_pi(), {{0.5, 0, 0x1p-100}}), a);
  if (!is_regular(a)) return unknown();
  const DoubleDouble x = unscaled(a);
  const Twofold square = twofold(x) * twofold(x);
  const Twofold first{0x1.b21ac84eb95f8p-1, -0x1.054d11d6dd9f1p-56};  // e^(-h^2)
  Twofold weight = first;
  Twofold ratio = first;
  Twofold sum = Twofold{0.5} / square;
  double tail = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int n = 1; n < 19; ++n) {
    if (n < 11) sum = sum + (weight / (square + Twofold{n * n * h * h}));
    if (n >= 11) tail += weight.high / (square.high + (n * n * h * h));
    ratio = ratio * (first * first);
    weight = weight * ratio;
  }
  const Fine value{within((sum + Twofold{tail}) * twofold(x) * (Twofold{2 * h} / pi()),
                          0x1p-76 + (4 * x.radius / x.high))};
  if (x.high > nearest_pi / h) return value;
  const Fine pole = exponential(multiply(a, {within(pi() / Twofold{h / 2}, 0x1p-103)}), true);
  return subtract(value, doubled(divide(exponential(multiply(a, a)), pole), 1));
}

ULPLAB_FINE Fine complementary_erf(Fine a) {
  if (is_below(a, -1)) return subtract(one(), small_erf(a));
  const Fine size = absolute(a);
  const Fine tail = multiply(large_erfcx(size), exponential(negate(multiply(size, size))));
  return side_of(a) > 0 ? tail : subtract(exact(2), tail);
}

ULPLAB_HD Fine error_function(Fine a) {
  return is_below(a, -1) ? small_erf(a)
                         : with_side(side_of(a), subtract(one(), complementary_erf(absolute(a))));
}

ULPLAB_HD Fine scaled_erfc(Fine a) {
  if (side_of(a) > 0 && !is_below(a, -1)) return large_erfcx(a);
  return multiply(exponential(multiply(a, a)), complementary_erf(a));
}

// Newton's iteration for x > 0, from the library's value if there is one. `step_at` is within x step^2 of the
// distance to the root, and within step^2 below x = 1, so a step below 2^-42 x leaves 2^-84 x^2 of the root.
template <class Step>
ULPLAB_HD Fine by_newton(double library, double guess, const Step& step_at) {
  double x = is_finite(library) ? library : guess;
  for (int turn = 0; turn < 12; ++turn) {
    const Fine step = step_at(exact(x));
    if (!is_below(step, 5)) break;
    if (is_below(step, exponent_field(x) - 42))
      return multiply(add(exact(x), step), {{1, 0, 0x1p-84 * (1 + (x * x))}});
    x += unscaled(step).high;
  }
  return unknown();
}

// erfinv a, for a from 0 to 1/2 or a little more.
ULPLAB_FINE Fine small_inverse_erf(Fine a) {
  if (is_tiny(a)) return divide(first_terms(a, nearest_pi / 12, 3), two_over_root_pi());
  const double y = unscaled(a).high;
  return by_newton(in_binary64<Real::erfinv>(y), 0.9 * y, [a](Fine x) {
    return divide(multiply(subtract(a, error_function(x)), exponential(multiply(x, x))), two_over_root_pi());
  });
}

// erfcinv a, for a from 0 to 1/2. The iteration is on log erfc, which is concave.
ULPLAB_FINE Fine large_inverse_erf(Fine a) {
  const Fine target = logarithm(a);
  if (!is_regular(target)) return is_zero(a) ? negate(target) : unknown();
  const double library = is_above(a, -1000) ? in_binary64<Real::erfcinv>(unscaled(a).high) : quiet_nan();
  return by_newton(library, sqrt(-unscaled(target).high), [target](Fine x) {
    const Fine value = scaled_erfc(x);
    return divide(multiply(subtract(logarithm(value), add(multiply(x, x), target)), value),
                  two_over_root_pi());
  });
}

// For a from 0 to 1.
ULPLAB_HD Fine inverse_erf(Fine a) {
  return is_below(a, -1) ? small_inverse_erf(a) : large_inverse_erf(subtract(one(), a));
}

// For a from 0 to 2.
ULPLAB_HD Fine inverse_erfc(Fine a) {
  if (is_below(a, -1)) return large_inverse_erf(a);
  const Fine rest = subtract(one(), a);
  return with_side(side_of(rest), inverse_erf(absolute(rest)));
}

// Gamma(a) is e^logarithm / divisor.
struct GammaParts {
  Fine logarithm;
  Fine divisor;
};

// 360 B(2k + 2) / ((2k + 2) (2k + 1)), in 1 / x^2 <= 2^-8. In log Gamma(x) the tail starts at 1 / (1260 x^5)
// < 2^-30, and the rest is below 2^-84.
struct StirlingSeries {
  static constexpr int head = 2;
  static constexpr int last = 11;
  ULPLAB_HD static constexpr double at(int k) {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): NVRTC has no std::array.
    constexpr double fractions[][2]{{1, 12},         {-1, 360},         {1, 1260},     {-1, 1680},
                                    {1, 1188},       {-691, 360360},    {1, 156},      {-3617, 122400},
                                    {43867, 244188}, {-174611, 125400}, {77683, 5796}, {-236364091, 1506960}};
    return 360 * fractions[k][0] / fractions[k][1];
  }
};

// For a > 0, by that series at x = a + n >= 16. The slope of the logarithm of (a + 1) ... (a + n - 1) is
// below 4.
ULPLAB_FINE GammaParts gamma_parts(Fine a) {
  Fine divisor = one();
  if (is_below(a, 4)) {
    const DoubleDouble x = unscaled(a);
    if (x.radius > 0x1p-6) return {unknown(), unknown()};
    const int count = 16 - static_cast<int>(x.high);
    Twofold product{1};
    for (int k = 1; k < count; ++k) product = product * (twofold(x) + Twofold{static_cast<double>(k)});
    divisor = multiply(a, {within(product, 0x1p-96 + (8 * x.radius))});
    a = add(a, exact(count));
  }
  const Fine inverse = divide(one(), a);
  if (!is_below(inverse, -2)) return {unknown(), unknown()};
  const DoubleDouble t = unscaled(inverse);
  const Twofold series = sum_of<StirlingSeries>(twofold(t) * twofold(t)) * twofold(t) * inverse_of(360);
  const Twofold half_log_two_pi{0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55};
  const Fine main = subtract(multiply(subtract(a, exact(0.5)), logarithm(a)), a);
  return {add(main, {within(series + half_log_two_pi, 0x1p-80, t.radius)}), divisor};
}

// Gamma(a), or with `as_logarithm` log |Gamma(a)|. Below zero, Gamma(a) Gamma(1 - a) = pi / sin(pi a).
ULPLAB_FINE Fine gamma(Fine a, bool as_logarithm) {
  if (is_special(a) || side_of(a) == 0) return undefined(a);
  GammaParts parts = gamma_parts(side_of(a) > 0 ? a : subtract(one(), a));
  if (side_of(a) < 0) {
    const Fine wave = sine_of_half_turns(a);
    if (is_zero(wave)) return {{as_logarithm ? infinity() : quiet_nan()}};
    parts = {negate(parts.logarithm), divide(wave, multiply(constant(pi()), parts.divisor))};
  }
  return as_logarithm ? subtract(parts.logarithm, logarithm(absolute(parts.divisor)))
                      : divide(exponential(parts.logarithm), parts.divisor);
}

enum class BesselKind : unsigned char { first, second, modified };

// Two sums of a Bessel function's series. A term takes fewer than 2^7 operations, and is a power below 2^7 of
// x, so `size`, the sum of the terms' sizes, bounds what the roundings and the argument's radius do.
struct BesselSums {
  Twofold main;
  Twofold other;
  double size;

  [[nodiscard]] ULPLAB_HD Fine enclosed(Twofold sum, double share, double rest) const {
    return scaled(within(sum, 0, (size * (0x1p-97 + (128 * share))) + rest));
  }
};

// DLMF 10.2.2, 10.8.1 and 10.25.2: with T(k) = (-+ a^2 / 4)^k / (k! (k + n)!), the sums of T(k), and of T(k)
// times the mean of the harmonic numbers H(k) and H(k + n), which is below 5.
ULPLAB_FINE Fine near_bessel(BesselKind kind, int order, Fine a) {
  constexpr double last = 0x1p-90;
  const DoubleDouble x = unscaled(a);
  const Twofold z = twofold(x) * twofold(x) * (kind == BesselKind::modified ? 0.25 : -0.25);
  Twofold term{1};
  Twofold mean{order / 2.0};
  BesselSums sums{term, mean, 1};
  for (int k = 1; magnitude(term.high) > last; ++k) {
    const Twofold inverse = Twofold{1} / Twofold{static_cast<double>(k * (k + order))};
    term = term * z * inverse;
    sums.main = sums.main + term;
    sums.size += magnitude(term.high);
    if (kind != BesselKind::second) continue;
    mean = mean + (inverse * (k + (order / 2.0)));
    sums.other = sums.other + (term * mean);
  }
  const double share = x.radius / larger(x.high, 1.0);
  const Fine factor = order == 0 ? one() : doubled(a, -1);
  const Fine first = multiply(factor, sums.enclosed(sums.main, share, last));
  if (kind != BesselKind::second) return first;
  sums.size *= 5;
  const Fine euler = constant({0x1.2788cfc6fb619p-1, -0x1.6cb90701fbfabp-58});
  const Fine rest =
      add(multiply(factor, sums.enclosed(sums.other, share, 5 * last)), divide(exact(order), a));
  return divide(subtract(multiply(add(logarithm(doubled(a, -1)), euler), first), rest), half_pi());
}

// Hankel's expansions (DLMF 10.17.3-4 and 10.40.1), up to their least term, which is about e^-2a. The rest of
// P or Q is less than the next term (10.17(iii)), and that of I less than 32 times as much (10.40(iii)).
ULPLAB_FINE Fine far_bessel(BesselKind kind, int order, Fine a) {
  const bool modified = kind == BesselKind::modified;
  const DoubleDouble t = unscaled(divide(exact(0.125), a));
  Twofold term{1};
  BesselSums sums{term, {}, 1};
  for (int k = 1; magnitude(term.high) > 0x1p-82 && k * t.high < 0.25; ++k) {
    const double rise = (4 * order) - (((2 * k) - 1) * ((2 * k) - 1));
    term = term * twofold(t) *
           (Twofold{modified || k % 2 == 0 ? -rise : rise} / Twofold{static_cast<double>(k)});
    Twofold& sum = modified || k % 2 == 0 ? sums.main : sums.other;
    sum = sum + term;
    sums.size += magnitude(term.high);
  }
  const double rest = (modified ? 32 : 2) * magnitude(term.high);
  const Fine p = sums.enclosed(sums.main, t.radius, rest);
  const Fine q = sums.enclosed(sums.other, t.radius, rest);
  const Fine divisor = root(multiply(a, constant(pi() * (modified ? 2 : 1))));
  if (modified) return divide(multiply(p, exponential(a)), divisor);
  // Of a - pi/4, less a quarter turn for the order and another for the second kind, times sqrt 2.
  const unsigned back = 4 - order - static_cast<unsigned>(kind == BesselKind::second);
  const Fine s = sine(a, back);
  const Fine c = sine(a, back + 1);
  return divide(subtract(multiply(p, add(s, c)), multiply(q, subtract(s, c))), divisor);
}

// For a > 0. At the seam, J and Y are within 2^-64 on one side, from cancellation, and 2^-71 on the other.
ULPLAB_HD Fine bessel(BesselKind kind, int order, Fine a) {
  if (!is_regular(a)) return undefined(a);
  const bool near = is_below(a, 6) && unscaled(a).high < (kind == BesselKind::modified ? 32 : 24);
  if (near && unscaled(a).radius > 0x1p-12) return unknown();
  return near ? near_bessel(kind, order, a) : far_bessel(kind, order, a);
}

}  // namespace ulplab::fine
