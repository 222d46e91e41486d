// The elementary functions of fine numbers. Four rest on a series, and bound what their argument's radius
// does. The others are written in those, in forms that do not cancel, and take their radii from the
// arithmetic.
#pragma once

#include "kernels/math/fine/series.hpp"

namespace ulplab::fine {

ULPLAB_HD Fine one() { return {{1}}; }
ULPLAB_HD Fine half_pi() { return doubled(constant(pi()), -1); }

// Whether it is finite, and surely less than 2^exponent in size.
ULPLAB_HD bool is_below(Fine a, int exponent) {
  return is_zero(a) || (is_finite(a.part.high) && !is_unknown(a) && most_exponent(a) <= exponent);
}

// Whether it is surely more than that, or infinite.
ULPLAB_HD bool is_above(Fine a, int exponent) {
  return (is_special(a) && magnitude(a.part.high) > 0) || least_exponent(a) >= exponent;
}

// What is left of a function where none of its forms applies.
ULPLAB_HD Fine undefined(Fine a) { return is_nan(a.part.high) ? a : unknown(); }

ULPLAB_HD bool is_tiny(Fine a) { return is_below(a, -54); }

// a + c a^k, for a tiny a and k of 2 or 3. The rest of such a series is below u of the second term, which
// also takes four roundings, so 8 u covers both.
ULPLAB_FINE Fine first_terms(Fine a, double c, int k) {
  const DoubleDouble t = unscaled(a);
  const double share = c * t.high * (k == 3 ? t.high : 1);
  const double slope = k == 3 ? magnitude(t.high) + t.radius : 1;
  return multiply(a, {{1, share, (magnitude(share) * 0x1p-50) + (slope * t.radius) + least_radius}});
}

// e^a, or with `less_one` e^a - 1, as 2^k e^r.
ULPLAB_FINE Fine exponential(Fine a, bool less_one = false) {
  constexpr int reach = 16;
  constexpr int far = 23637;  // e^(2^14) is beyond 2^far.
  if (is_zero(a)) return less_one ? a : one();
  if (!is_below(a, reach)) {
    if (!is_above(a, reach - 2)) return undefined(a);
    const bool rises = a.part.high > 0;
    Fine value = rises ? bounded(1, far, no_bound) : bounded(1, -no_bound, -far);
    if (is_special(a)) value = {{rises ? infinity() : 0}};
    return less_one ? subtract(value, one()) : value;
  }
  if (less_one && is_tiny(a)) return first_terms(a, 0.5, 2);
  const DoubleDouble x = unscaled(a);
  if (x.radius > 0.5) return unknown();
  const double k = rint(x.high * (1 / ln2().high));
  // The first difference is exact. The second term is below 2^-36, and errs by u of that.
  const auto [high, low] = two_sum(fma(-k, ln2().high, x.high), fma(-k, ln2().low, x.low));
  // e^r < 1.42, and e^d - 1 < 1.3 d up to 1/2.
  const DoubleDouble m =
      within(expm1_series({high, low}), expm1_error, (k == 0 ? 0 : 0x1p-87) + (2 * x.radius));
  if (less_one && k == 0) return scaled(m);
  const Fine value{within(1 + twofold(m), 0, m.radius + (0x1p-52 * smaller(magnitude(m.high), 0x1p-52))),
                   static_cast<int>(k)};
  return less_one ? subtract(value, one()) : value;
}

// log(2^e (1 + d)). The two terms cancel by less than a factor of 2, and the slope stays below 2 while the
// radius is at most a quarter of 1 + d.
ULPLAB_HD Fine logarithm_from(int e, Twofold d, double radius) {
  return scaled(within((ln2() * e) + log1p_series(d), 2 * log1p_error, 2 * radius));
}

ULPLAB_FINE Fine logarithm(Fine a) {
  if (side_of(a) < 0) return {{quiet_nan()}};
  if (is_special(a)) return {{is_zero(a) ? -infinity() : a.part.high}};
  if (!is_regular(a)) return unknown();
  const int e = exponent_field(a.part.high * 1.4142135623730951);
  const DoubleDouble f = shifted(a.part, -e);
  if (f.high == 1 && has_one_part(a) && e + a.scale == 0) return {};
  return logarithm_from(e + a.scale, joined(f.high - 1, f.low), f.radius);
}

ULPLAB_FINE Fine logarithm_of_one_plus(Fine a) {
  if (is_tiny(a)) return first_terms(a, -0.5, 2);
  if (!is_below(a, -2)) return logarithm(add(one(), a));
  return logarithm_from(0, twofold(unscaled(a)), unscaled(a).radius);
}

// The sine of so many quarter turns and r, which is within `radius` and less than 0.79. A cosine keeps the
// precision of its distance from 1.
ULPLAB_FINE Fine sine_from(unsigned quarters, Twofold r, double radius) {
  const bool odd = quarters % 2 == 0;
  const Twofold less_one = wave_series(r, odd);
  const Twofold sum = 1 + less_one;
  const double rounding = 0x1p-52 * smaller(magnitude(less_one.high), 0x1p-52);
  const DoubleDouble value = odd ? within(sum * r, wave_error, radius)
                                 : within(sum, 0,
                                          (wave_error * magnitude(less_one.high)) + rounding +
                                              (2 * (magnitude(r.high) + radius) * radius));
  return with_side(quarters % 4 < 2 ? 1 : -1, scaled(value));
}

// The sine of a and so many quarter turns more.
ULPLAB_FINE Fine sine(Fine a, unsigned quarters = 0) {
  if (quarters == 0 && is_tiny(a)) return first_terms(a, -1.0 / 6, 3);
  if (quarters == 1 && is_zero(a)) return one();
  if (!is_below(a, 1024)) return is_special(a) ? Fine{{quiet_nan()}} : unknown();
  const DoubleDouble x = unscaled(a);
  if (magnitude(x.low) + x.radius > 0x1p-9) return unknown();
  if (magnitude(x.high) < 0.78) return sine_from(quarters, twofold(x), x.radius);
  const auto [whole, rest] = quarters_in(magnitude(x.high));
  const bool negative = x.high < 0;
  return sine_from(negative ? quarters - whole : quarters + whole,
                   (rest * pi() * (negative ? -0.5 : 0.5)) + Twofold{x.low},
                   x.radius + (2 * reduction_error) + (0x1p-100 * magnitude(x.low)));
}

// The same of pi a, whose reduction is exact.
ULPLAB_FINE Fine sine_of_half_turns(Fine a, unsigned quarters = 0) {
  if (is_below(a, -3) || is_special(a)) return sine(multiply(a, constant(pi())), quarters);
  if (!is_below(a, 1024)) return unknown();
  const DoubleDouble x = unscaled(a);
  if (magnitude(x.low) + x.radius > 0x1p-11) return unknown();
  const double turn = x.high - (2 * rint(x.high / 2));
  const double whole = rint(2 * turn);
  const Twofold rest = Twofold{turn - (whole / 2)} + Twofold{x.low};
  const unsigned all = quarters + static_cast<unsigned>(static_cast<int>(whole));
  if (rest.high != 0 || x.radius > 0) return sine_from(all, rest * pi(), 4 * x.radius);
  if (all % 2 == 1) return {{all % 4 == 1 ? 1.0 : -1.0}};
  return {{with_sign(quarters == 0 && x.high < 0, 0)}};
}

// For |a| up to 1, and a little more. From the library's t, tan(atan a - t) is (a cos t - sin t) / (cos t +
// a sin t), which is so small that it is its own arctangent, and has at most twice the errors of the series.
ULPLAB_FINE Fine small_arctangent(Fine a) {
  if (is_tiny(a)) return first_terms(a, -1.0 / 3, 3);
  const DoubleDouble x = unscaled(a);
  const Twofold t{atan(x.high)};
  const Twofold s = (1 + wave_series(t, true)) * t.high;
  const Twofold c = 1 + wave_series(t, false);
  const double rest = ((twofold(x) * c) - s).high / fma(x.high, s.high, c.high);
  return scaled(within({t.high, rest}, 2 * wave_error, x.radius));
}

// The angle of the point (x, y).
ULPLAB_FINE Fine arctangent(Fine y, Fine x) {
  const Fine ratio = has_one_part(x) && x.part.high == 1 && x.scale == 0 ? y : divide(y, x);
  if (is_nan(x.part.high) || is_nan(y.part.high)) return ratio;
  if (is_nan(ratio.part.high) || is_unknown(ratio)) return unknown();
  const int up = is_zero(y) ? sign_of(with_sign(is_negative(y.part.high), 1)) : side_of(y);
  const bool left = is_special(x) ? is_negative(x.part.high) : side_of(x) < 0;
  if (is_below(ratio, 1) && magnitude(unscaled(ratio).high) <= 1) {
    if (!left) return small_arctangent(ratio);
    return up == 0 ? unknown() : add(with_side(up, constant(pi())), small_arctangent(ratio));
  }
  if (!is_above(ratio, -1)) return unknown();
  return subtract(with_side(up, half_pi()), small_arctangent(divide(x, y)));
}

// sqrt(1 - a^2)
ULPLAB_HD Fine other_leg(Fine a) { return root(multiply(subtract(one(), a), add(one(), a))); }

// The hyperbolic functions, for a > 0.
ULPLAB_HD Fine hyperbolic_sine(Fine a) {
  const Fine m = exponential(negate(a), true);
  return doubled(multiply(negate(multiply(m, add(m, exact(2)))), exponential(a)), -1);
}
ULPLAB_HD Fine hyperbolic_cosine(Fine a) {
  const Fine e = exponential(a);
  return doubled(add(e, divide(one(), e)), -1);
}
ULPLAB_HD Fine hyperbolic_tangent(Fine a) {
  const Fine m = exponential(negate(doubled(a, 1)), true);
  return negate(divide(m, add(m, exact(2))));
}
ULPLAB_HD Fine area_sine(Fine a) {
  const Fine square = multiply(a, a);
  return logarithm_of_one_plus(add(a, divide(square, add(one(), root(add(one(), square))))));
}
ULPLAB_HD Fine area_cosine(Fine a) {
  const Fine t = subtract(a, one());
  return logarithm_of_one_plus(add(t, root(multiply(t, add(a, one())))));
}
ULPLAB_HD Fine area_tangent(Fine a) {
  return doubled(logarithm_of_one_plus(divide(doubled(a, 1), subtract(one(), a))), -1);
}

// One step of Newton's from the library's root leaves the square of a few u.
ULPLAB_FINE Fine cube_root(Fine a) {
  if (!is_regular(a)) return is_special(a) ? a : unknown();
  const DoubleDouble x = shifted(a.part, a.scale % 3);
  const double t = cbrt(x.high);
  const double rest = (twofold(x) - (Twofold{t} * t * t)).high / (3 * t * t);
  return scaled(within({t, rest}, 0x1p-96 + (x.radius / magnitude(x.high))), a.scale / 3);
}

// Zeros, infinities and NaN are left to the caller.
ULPLAB_FINE Fine power(Fine a, Fine b) {
  if (side_of(a) == 0) return unknown();
  int sign = 1;
  if (side_of(a) < 0) {
    const double exponent = as_double(b);
    if (is_nan(exponent)) return unknown();
    if (exponent != rint(exponent)) return {{quiet_nan()}};
    sign = exponent / 2 == rint(exponent / 2) ? 1 : -1;
  }
  return with_side(sign, exponential(multiply(b, logarithm(absolute(a)))));
}

}  // namespace ulplab::fine
