// Arithmetic and comparisons on balls. The heads are combined with their rounding errors found exactly, and
// the tails by interval arithmetic, so the result always holds the real value.
#pragma once

#include "lab/numeric/enclosure.hpp"
#include "lab/numeric/range.hpp"

// Calls keep the time to compile a formula short, whatever its length.
#ifdef __CUDACC__
#define ULPLAB_CALLED __host__ __device__ __noinline__ inline
#else
#define ULPLAB_CALLED inline
#endif

namespace ulplab::balls {

// Proven: the rounding error of a product between its inverse and this is a double, since that is a multiple
// of 2^-106 of it, and a few parts below the second add up to no overflow.
inline constexpr double moderate = 0x1p900;
inline constexpr double largest_part = 0x1p1000;

// An enclosure's limits. The first is what its infinite `mid` stands for. The others are far below any
// screened format, and keep its products with the inverse of an ULP clear of underflow.
inline constexpr double beyond_formats = 0x1p200;
inline constexpr double least_reported_mid = 0x1p-700;
inline constexpr double least_reported_radius = 0x1p-800;

ULPLAB_HD Ball unknown() { return {0, {quiet_nan(), quiet_nan()}}; }
ULPLAB_HD Ball exact(double value) { return {value, {}}; }
ULPLAB_HD bool is_unknown(Ball a) { return is_nan(a.tail.low); }
ULPLAB_HD bool is_exact(Ball a) { return a.tail.low == 0 && a.tail.high == 0; }
ULPLAB_HD bool is_zero(Ball a) { return is_exact(a) && a.head == 0; }
ULPLAB_HD Range whole(Ball a) { return is_exact(a) ? point(a.head) : point(a.head) + a.tail; }
ULPLAB_HD int side_of(Ball a) { return side_of(whole(a)); }

// Within these, the rounding error of a product or a quotient is itself a double.
ULPLAB_HD bool is_moderate(double x) { return magnitude(x) > 1 / moderate && magnitude(x) < moderate; }

// Moves the head to an end of the ball: the one with the shorter significand, which may be the very value or
// tie that the number lies beside.
ULPLAB_HD Ball centred(double head, Range tail) {
  if (!(tail.low <= tail.high)) return unknown();
  const double upper = head + tail.high;
  const double end = (bits_of(upper) & 0xff) == 0 ? upper : head + tail.low;
  if (end == head) return {head, tail};
  if (!(magnitude(tail.low) < largest_part && magnitude(tail.high) < largest_part &&
        magnitude(head) < largest_part))
    return {0, point(head) + tail};
  // An end is no head for an interval that is wide against its other end.
  if (tail.high - tail.low > magnitude(end) / 2 && end != 0) return {0, point(head) + tail};
  return {end, (point(head) + point(-end)) + tail};
}

ULPLAB_HD Ball negate(Ball a) { return {-a.head, -a.tail}; }

ULPLAB_CALLED Ball add(Ball a, Ball b) {
  if (is_nan(a.head) || is_nan(b.head)) return exact(quiet_nan());
  if (is_unknown(a) || is_unknown(b)) return unknown();
  const auto [sum, error] = two_sum(a.head, b.head);
  if (!is_finite(a.head) || !is_finite(b.head)) return exact(sum);
  if (!is_finite(sum)) return centred(0, whole(a) + whole(b));
  return centred(sum, (point(error) + a.tail) + b.tail);
}

// Beside a zero or an infinity only the other operand's sign counts.
ULPLAB_HD Ball by_signs(Ball a, Ball b, bool dividing) {
  if (is_nan(a.head) || is_nan(b.head)) return exact(quiet_nan());
  const double x = is_exact(a) ? a.head : side_of(a);
  const double y = is_exact(b) ? b.head : side_of(b);
  if ((x == 0 && !is_exact(a)) || (y == 0 && !is_exact(b))) return unknown();
  return exact(dividing ? x / y : x * y);
}

ULPLAB_HD bool is_special(Ball a) { return is_zero(a) || !is_finite(a.head) || is_unknown(a); }

ULPLAB_CALLED Ball multiply(Ball a, Ball b) {
  if (is_special(a) || is_special(b)) return by_signs(a, b, false);
  const double product = a.head * b.head;
  if (!is_moderate(product)) return centred(0, whole(a) * whole(b));
  return centred(product, (point(fma(a.head, b.head, -product)) + (a.head * b.tail)) + (a.tail * whole(b)));
}

// a / b = q + (a - q b) / b.
ULPLAB_CALLED Ball divide(Ball a, Ball b) {
  if (is_special(a) || is_special(b)) return by_signs(a, b, true);
  if (side_of(b) == 0) return unknown();
  const double quotient = a.head / b.head;
  if (!is_moderate(quotient) || !is_moderate(a.head)) return centred(0, whole(a) / whole(b));
  return centred(quotient,
                 ((point(fma(-quotient, b.head, a.head)) + a.tail) + (-quotient * b.tail)) / whole(b));
}

ULPLAB_HD Ball absolute(Ball a) {
  if (is_exact(a)) return exact(magnitude(a.head));
  if (side_of(a) == 0) return unknown();
  return side_of(a) < 0 ? negate(a) : a;
}

ULPLAB_CALLED double order_by_difference(Ball a, Ball b) {
  const Ball difference = add(a, negate(b));
  return side_of(difference) != 0 || is_zero(difference) ? side_of(difference) : infinity();
}

// The sign of a - b as a double: -1, 0, 1, NaN if either is, and infinity if it is not known.
ULPLAB_HD double order(Ball a, Ball b) {
  if (is_nan(a.head) || is_nan(b.head)) return quiet_nan();
  if (is_exact(a) && is_exact(b))
    return static_cast<int>(a.head > b.head) - static_cast<int>(a.head < b.head);
  return order_by_difference(a, b);
}

ULPLAB_HD Ball compare(Ball a, Ball b, bool if_less, bool if_equal) {
  const double sign = order(a, b);
  return sign == infinity() ? unknown() : exact((sign < 0 && if_less) || (sign == 0 && if_equal) ? 1 : 0);
}

// `direction` is 1 for the maximum and -1 for the minimum. +0 lies above -0.
ULPLAB_HD Ball extreme(Ball a, Ball b, int direction) {
  if (is_nan(a.head) || is_nan(b.head)) return is_nan(a.head) ? b : a;
  const double sign = order(a, b);
  if (sign == infinity()) return unknown();
  const bool first = sign == 0 ? is_negative(a.head) == (direction < 0) : sign == direction;
  return first ? a : b;
}

ULPLAB_HD Ball test_nan(Ball a) { return is_unknown(a) ? unknown() : exact(is_nan(a.head) ? 1 : 0); }

ULPLAB_HD Ball select(Ball test, Ball yes, Ball no) {
  if (is_zero(test)) return no;
  return is_exact(test) || side_of(test) != 0 ? yes : unknown();
}

ULPLAB_HD Enclosure enclosure_of(Ball a) {
  if (is_exact(a)) return {a.head, 0};
  const Range all = whole(a);
  if (all.low > beyond_formats || all.high < -beyond_formats)
    return {all.low > 0 ? infinity() : -infinity(), 0};
  // A radius stays large enough for its products to be normal.
  const double radius = larger(larger(magnitude(a.tail.low), magnitude(a.tail.high)), least_reported_radius);
  if (!is_finite(all.low) || !is_finite(all.high)) return {0, infinity(), is_unknown(a) ? 0 : 1};
  if (magnitude(a.head) < least_reported_mid)
    return {0, larger(larger(-all.low, all.high), least_reported_radius), side_of(all)};
  return {a.head, radius, side_of(a.tail)};
}

}  // namespace ulplab::balls
