// What is needed to judge a binary64 result: the truth to far more than 53 bits, at any exponent. It is a
// double-double with a radius, and a scale of its own, so that nothing underflows or overflows on the way.
#pragma once

#include "lab/numeric/double_double.hpp"

// Calls keep the time to compile short. The baseline x86-64 has no FMA instruction, so there a second copy
// has.
#ifdef __CUDACC__
#define ULPLAB_FINE __host__ __device__ __noinline__ inline
#elif defined(__x86_64__) && !defined(__clang__)
#define ULPLAB_FINE [[gnu::target_clones("fma", "default")]] inline
#else
#define ULPLAB_FINE inline
#endif

namespace ulplab {

// The number is part 2^scale. A part that is infinite, and has a radius, stands for a finite number beyond
// 2^scale. A `side` that is not 0 is the sign of the number less part.high 2^scale.
struct Fine {
  DoubleDouble part;
  int scale = 0;
  int side = 0;
};

namespace fine {

// A part's size is kept within 2^250 of 1, so that products and quotients keep clear of least_radius.
inline constexpr int part_reach = 250;
// Scales stay below this, and so their sums stay far below `no_bound`.
inline constexpr int scale_reach = 1 << 24;
inline constexpr int no_bound = 1 << 28;

// For |shift| up to 2,044. It is exact unless the result underflows or overflows.
ULPLAB_HD double times_power(double x, int shift) {
  const auto power = [](int e) { return double_of(static_cast<u64>(e + 1023) << 52); };
  return x * power(shift / 2) * power(shift - (shift / 2));
}

ULPLAB_HD Fine unknown() { return {DoubleDouble::unknown()}; }
ULPLAB_HD bool is_unknown(Fine a) { return !a.part.known(); }
ULPLAB_HD bool is_zero(Fine a) { return a.part.is_zero(); }
ULPLAB_HD bool has_one_part(Fine a) { return a.part.low == 0 && a.part.radius == 0; }
ULPLAB_HD bool is_huge(Fine a) { return !is_finite(a.part.high) && a.part.radius > 0; }

// An exact zero, an infinity or NaN.
ULPLAB_HD bool is_special(Fine a) {
  return a.part.radius == 0 && (a.part.high == 0 || !is_finite(a.part.high));
}

// Whether it is finite, and known to within a quarter of its size.
ULPLAB_HD bool is_regular(Fine a) {
  return is_finite(a.part.high) && 4 * a.part.radius < magnitude(a.part.high);
}

// Its sign, or 0 if that is not known. The factor allows for the low part.
ULPLAB_HD int side_of(Fine a) {
  if (a.part.high == 0) return a.side;
  return magnitude(a.part.high) * (1 - 0x1p-50) > a.part.radius ? sign_of(a.part.high) : 0;
}

// For a number that is known, and not special: 2^least_exponent < |a| < 2^most_exponent.
ULPLAB_HD int least_exponent(Fine a) {
  if (is_huge(a)) return a.scale;
  return is_regular(a) ? exponent_field(a.part.high) + a.scale - 1 : -no_bound;
}
ULPLAB_HD int most_exponent(Fine a) {
  if (is_huge(a)) return no_bound;
  return exponent_field((magnitude(a.part.high) + a.part.radius) * radius_growth) + a.scale + 1;
}

// A number of which nothing is known but its sign, which may be 0, and one of those bounds.
ULPLAB_HD Fine bounded(int sign, int least, int most) {
  if (most < scale_reach) return {{0, 0, 1}, larger(most, -scale_reach), sign};
  if (least < -scale_reach || sign == 0) return unknown();
  return {{sign * infinity(), 0, 1}, smaller(least, scale_reach)};
}

// What underflows goes to the radius.
ULPLAB_HD DoubleDouble shifted(DoubleDouble a, int shift) {
  shift = larger(shift, -2044);
  const double high = times_power(a.high, shift);
  const bool whole = a.low == 0 && a.radius == 0 && (magnitude(high) > least_radius || a.high == 0);
  return {high, times_power(a.low, shift), times_power(a.radius, shift) + (whole ? 0 : least_radius)};
}

// For a number that is special, or less than 2^1024.
ULPLAB_HD DoubleDouble unscaled(Fine a) { return a.scale == 0 ? a.part : shifted(a.part, a.scale); }

ULPLAB_HD Fine scaled(DoubleDouble part, int scale = 0) {
  const double size = larger(magnitude(part.high), part.radius);
  const int exponent = exponent_field(size);
  if (exponent >= -part_reach && exponent <= part_reach) return {part, scale};
  if (size == 0 || !is_finite(size)) return {part};
  if (scale > scale_reach || scale < -scale_reach) return unknown();
  return {shifted(part, -exponent), scale + exponent};
}

ULPLAB_HD Fine exact(double value) { return scaled({value}); }

// Times a power of two.
ULPLAB_HD Fine doubled(Fine a, int times) { return {a.part, is_special(a) ? 0 : a.scale + times, a.side}; }

ULPLAB_HD Fine negate(Fine a) { return {-a.part, a.scale, -a.side}; }
ULPLAB_HD Fine with_side(int sign, Fine a) { return sign < 0 ? negate(a) : a; }

ULPLAB_HD Fine absolute(Fine a) {
  if (is_special(a)) return {{magnitude(a.part.high)}};
  return side_of(a) == 0 ? unknown() : with_side(side_of(a), a);
}

// Its value if that is a double, and otherwise NaN.
ULPLAB_HD double as_double(Fine a) {
  if (!has_one_part(a) || a.scale > 2044 || a.scale < -2044) return quiet_nan();
  const double value = times_power(a.part.high, a.scale);
  return times_power(value, -a.scale) == a.part.high ? value : quiet_nan();
}

// For operands that are known, and not special. `a` has the larger most_exponent.
ULPLAB_HD Fine add_unlike(Fine a, Fine b) {
  // Far below any radius that a function leaves, and far above least_radius.
  constexpr int negligible = 400;
  const bool alike = side_of(a) == side_of(b);
  if (is_huge(a)) {
    if (is_huge(b)) return alike ? a : unknown();
    return alike || most_exponent(b) < a.scale ? doubled(a, -1) : unknown();
  }
  if (a.part.high == 0 && b.part.high == 0)
    return bounded(alike ? a.side : 0, -no_bound, most_exponent(a) + 1);
  if (has_one_part(a) && most_exponent(b) < least_exponent(a) - negligible)
    return {{a.part.high, 0, magnitude(a.part.high) * power_of_two(-negligible)}, a.scale, side_of(b)};
  return scaled(a.part + shifted(b.part, b.scale - a.scale), a.scale);
}

ULPLAB_FINE Fine add(Fine a, Fine b) {
  if (a.scale == b.scale && is_regular(a) && is_regular(b)) return scaled(a.part + b.part, a.scale);
  if (is_nan(a.part.high) || is_nan(b.part.high)) return {{quiet_nan()}};
  if (is_unknown(a) || is_unknown(b)) return unknown();
  if (is_special(a) && is_special(b)) return {{a.part.high + b.part.high}};
  if (is_special(a)) return is_zero(a) ? b : a;
  if (is_special(b)) return is_zero(b) ? a : b;
  const bool first = most_exponent(a) >= most_exponent(b);
  return add_unlike(first ? a : b, first ? b : a);
}

ULPLAB_HD Fine subtract(Fine a, Fine b) { return add(a, negate(b)); }

// A product or a quotient of which an operand is special, or is known only by its bounds.
ULPLAB_FINE Fine by_bounds(Fine a, Fine b, bool dividing) {
  if (is_nan(a.part.high) || is_nan(b.part.high)) return {{quiet_nan()}};
  if (is_unknown(a) || is_unknown(b)) return unknown();
  if (is_special(a) || is_special(b)) {
    const double x = is_special(a) ? a.part.high : side_of(a);
    const double y = is_special(b) ? b.part.high : side_of(b);
    if ((x == 0 && !is_special(a)) || (y == 0 && !is_special(b))) return unknown();
    return {{dividing ? x / y : x * y}};
  }
  if (dividing && side_of(b) == 0) return unknown();
  return bounded(side_of(a) * side_of(b),
                 least_exponent(a) + (dividing ? -most_exponent(b) : least_exponent(b)),
                 most_exponent(a) + (dividing ? -least_exponent(b) : most_exponent(b)));
}

ULPLAB_HD bool has_digits(Fine a) { return a.part.high != 0 && is_finite(a.part.high); }

ULPLAB_FINE Fine multiply(Fine a, Fine b) {
  return has_digits(a) && has_digits(b) ? scaled(a.part * b.part, a.scale + b.scale) : by_bounds(a, b, false);
}

ULPLAB_FINE Fine divide(Fine a, Fine b) {
  return has_digits(a) && is_regular(b) ? scaled(a.part / b.part, a.scale - b.scale) : by_bounds(a, b, true);
}

ULPLAB_FINE Fine root(Fine a) {
  if (is_special(a)) return {{sqrt(a.part.high)}};
  if (side_of(a) <= 0) return side_of(a) < 0 ? Fine{{quiet_nan()}} : unknown();
  if (is_huge(a)) return bounded(1, (a.scale / 2) - 1, no_bound);
  if (!is_regular(a)) return bounded(1, -no_bound, (most_exponent(a) / 2) + 1);
  const int odd = a.scale & 1;
  return scaled(square_root(shifted(a.part, odd)), (a.scale - odd) / 2);
}

// The sign of a - b as a double: -1, 0, 1, NaN if either is, and infinity if it is not known.
ULPLAB_HD double order(Fine a, Fine b) {
  if (is_nan(a.part.high) || is_nan(b.part.high)) return quiet_nan();
  if (is_special(a) && is_special(b) && a.part.high == b.part.high) return 0;
  const Fine difference = subtract(a, b);
  return side_of(difference) != 0 || is_zero(difference) ? side_of(difference) : infinity();
}

ULPLAB_HD Fine compare(Fine a, Fine b, bool if_less, bool if_equal) {
  const double sign = order(a, b);
  return sign == infinity() ? unknown() : exact((sign < 0 && if_less) || (sign == 0 && if_equal) ? 1 : 0);
}

// `direction` is 1 for the maximum and -1 for the minimum. +0 lies above -0.
ULPLAB_HD Fine extreme(Fine a, Fine b, int direction) {
  const double sign = order(a, b);
  if (is_nan(sign)) return is_nan(a.part.high) ? b : a;
  if (sign == infinity()) return unknown();
  const bool first = sign == 0 ? is_negative(a.part.high) == (direction < 0) : sign == direction;
  return first ? a : b;
}

ULPLAB_HD Fine test_nan(Fine a) { return is_unknown(a) ? a : exact(is_nan(a.part.high) ? 1 : 0); }

ULPLAB_HD Fine select(Fine test, Fine yes, Fine no) {
  if (is_zero(test)) return no;
  return is_special(test) || side_of(test) != 0 ? yes : unknown();
}

}  // namespace fine
}  // namespace ulplab
