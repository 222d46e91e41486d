// The real functions on balls. Most are monotonic, and are taken from the binary64 library at both ends, with
// the radius that screen.hpp assumes. Near a limit, or near 0, a function is written as that limit or its
// first term plus a small part, which then keeps its own precision and sign.
#pragma once

#include "kernels/math/screen.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/numeric/real.hpp"

namespace ulplab::balls {

namespace screens = math::screens;

template <Real F>
ULPLAB_CALLED double library(double x, double y = 0) {
  return in_binary64<F>(x, y);
}

// Below the value that the library gave as v. The library keeps the sign of a result that is not zero. CUDA's
// Bessel functions overflow early, so an infinity proves little.
ULPLAB_HD double below(double v, bool positive) {
  if (v > largest_part) return largest_part;
  const double bound =
      v - (magnitude(v) * screens::relative_radius) - (1 / largest_part);  // The last covers an underflow.
  return positive ? larger(bound, 0.0) : bound;
}

// `sign` is that of the result, or 0 if it is not known.
ULPLAB_HD Ball between(double low, double high, int sign) {
  if (is_nan(low) || is_nan(high)) return unknown();
  return centred(0, {below(low, sign > 0 || low > 0), -below(-high, sign < 0 || high < 0)});
}

// `rises` is for a function that has no direction of its own.
template <Real F>
ULPLAB_HD Ball monotonic(Ball a, bool rises = false) {
  constexpr bool positive =
      F == Real::exp || F == Real::exp2 || F == Real::exp10 || F == Real::erfc || F == Real::erfcx;
  constexpr bool odd =
      F == Real::sqrt || F == Real::cbrt || F == Real::erf || F == Real::erfinv || F == Real::i1;
  Range x = whole(a);
  if (x.low == 0) x.low = 0;  // Not -0, at which a square root has the wrong sign.
  const double first = library<F>(x.low);
  const double last = x.low == x.high ? first : library<F>(x.high);
  if constexpr (shape_of(F).steps)
    return bits_of(first) == bits_of(last) && is_finite(first) ? exact(first) : unknown();
  const int sign = positive ? 1 : side_of(x) * static_cast<int>(odd);
  return rises || shape_of(F).direction > 0 ? between(first, last, sign) : between(last, first, sign);
}

// For a function whose slope is at most `slope`, and whose values are at most 1.
template <Real F>
ULPLAB_HD Ball wave(Ball a, double slope) {
  const double reach = multiply_down(slope, -larger(magnitude(a.tail.low), magnitude(a.tail.high)));
  if (reach < -1) return centred(0, {-1.001, 1.001});
  const double value = library<F>(a.head);
  // At a multiple of a quarter turn the value is 0, 1 or -1.
  if ((F == Real::sinpi || F == Real::cospi) && is_exact(a) && 2 * a.head == rint(2 * a.head))
    return exact(value);
  return add(between(value, value, 0), {0, {reach, -reach}});
}

// Proven: below these sizes the rest of an odd series, and that of expm1 or log1p, is less than 2^-26 of
// a^k. `series_rest` is four times that, and also covers the rounding of c.
inline constexpr double odd_series_reach = 0x1p-13;
inline constexpr double series_reach = 0x1p-26;
inline constexpr double series_rest = 0x1p-24;

// Each as its nearest double, and the rest between two numbers.
ULPLAB_HD Ball log_of_2() { return {0x1.62e42fefa39efp-1, {2.319e-17, 2.3191e-17}}; }
ULPLAB_HD Ball log_of_10() { return {0x1.26bb1bbb55516p+1, {-2.1708e-16, -2.1707e-16}}; }
ULPLAB_HD Ball log2_of_e() { return {0x1.71547652b82fep+0, {-0x1p-53, 0x1p-53}}; }
ULPLAB_HD Ball log10_of_e() { return {0x1.bcb7b1526e50ep-2, {-0x1p-53, 0x1p-53}}; }

// a + c a^k, and the rest of the series.
ULPLAB_HD Ball first_terms(Ball a, double c, int k) {
  const Ball share = multiply({c, {-series_rest, series_rest}}, k == 2 ? a : multiply(a, a));
  // As a product, an a that has underflowed to an interval from 0 keeps its sign.
  return a.head == 0 ? multiply(a, add(exact(1), share)) : add(a, multiply(a, share));
}

template <Real F>
ULPLAB_CALLED Ball apply(Ball a);

// The forms that keep a small part apart. Nothing is known if none of them fits.
template <Real F>  // NOLINTNEXTLINE(readability-function-cognitive-complexity): a table, not logic.
ULPLAB_HD Ball in_parts(Ball a) {
  const Range x = whole(a);
  const double size = larger(-x.low, x.high);
  [[maybe_unused]] const int far = static_cast<int>(x.low > 1) - static_cast<int>(x.high < -1);
  if (size < odd_series_reach) {
    if constexpr (F == Real::sin || F == Real::asinh) return first_terms(a, -1.0 / 6, 3);
    if constexpr (F == Real::sinh || F == Real::asin) return first_terms(a, 1.0 / 6, 3);
    if constexpr (F == Real::tanh || F == Real::atan) return first_terms(a, -1.0 / 3, 3);
    if constexpr (F == Real::atanh) return first_terms(a, 1.0 / 3, 3);
  }
  if constexpr (F == Real::expm1 || F == Real::log1p) {
    if (size < series_reach) return first_terms(a, F == Real::expm1 ? 0.5 : -0.5, 2);
  }
  if (size < 0.5) {
    if constexpr (F == Real::exp) return add(exact(1), apply<Real::expm1>(a));
    if constexpr (F == Real::exp2) return apply<Real::exp>(multiply(a, log_of_2()));
    if constexpr (F == Real::exp10) return apply<Real::exp>(multiply(a, log_of_10()));
    if constexpr (F == Real::erfc) return add(exact(1), negate(monotonic<Real::erf>(a)));
    if constexpr (F == Real::cos || F == Real::cosh) {
      const Ball half = apply<F == Real::cos ? Real::sin : Real::sinh>(multiply(a, exact(0.5)));
      return add(exact(1), multiply(exact(F == Real::cos ? -2 : 2), multiply(half, half)));
    }
  }
  if constexpr (F == Real::log) {
    if (x.low > 0.75 && x.high < 1.5) return apply<Real::log1p>(add(a, exact(-1)));
  }
  if constexpr (F == Real::log2 || F == Real::log10) {
    if (x.low > 0.75 && x.high < 1.5)
      return multiply(apply<Real::log>(a), F == Real::log2 ? log2_of_e() : log10_of_e());
  }
  if constexpr (F == Real::log1p) {
    if (x.high < -0.5) return monotonic<Real::log>(add(a, exact(1)));
  }
  if constexpr (F == Real::expm1) {
    if (far < 0) return add(exact(-1), monotonic<Real::exp>(a));
  }
  if constexpr (F == Real::erfc) {
    if (far < 0) return add(exact(2), negate(monotonic<Real::erfc>(negate(a))));
  }
  if constexpr (F == Real::erf || F == Real::tanh) {
    if (far == 0) return unknown();
    const Ball gap = F == Real::erf
                         ? monotonic<Real::erfc>(absolute(a))
                         : divide(exact(2), add(exact(1), monotonic<Real::exp>(multiply(a, exact(2 * far)))));
    return add(exact(far), far > 0 ? negate(gap) : gap);
  }
  if constexpr (F == Real::sqrt) {
    // s + (a - s^2) / (s + sqrt a).
    if (!is_moderate(a.head) || a.head < 0) return unknown();
    const double root = library<Real::sqrt>(a.head);
    return centred(
        root, (point(fma(-root, root, a.head)) + a.tail) / (point(root) + whole(monotonic<Real::sqrt>(a))));
  }
  return unknown();
}

// At 0, at an infinity and at the ends of its domain, a function's value is exact unless it involves pi.
template <Real F>
ULPLAB_HD Ball at_edge(double x) {
  const double value = library<F>(x);
  if (is_nan(value)) return unknown();
  return magnitude(2 * value) == rint(magnitude(2 * value)) ? exact(value) : between(value, value, 0);
}

// The catalogue's own screen, which is only for binary32 arguments.
template <Real F>
ULPLAB_HD Ball as_screened(Ball a) {
  if (!is_exact(a) || round_to(f32, a.head).value != a.head) return unknown();
  screens::LastWindow window_at;
  const Enclosure found = screens::unary<F>(a.head, window_at);
  if (is_nan(found.mid)) return exact(found.mid);
  if (!is_finite(found.mid) || !is_finite(found.radius) || found.radius == 0) return unknown();
  return {found.mid, {found.side > 0 ? 0 : -found.radius, found.side < 0 ? 0 : found.radius}};
}

template <Real F>
ULPLAB_CALLED Ball apply(Ball a) {
  constexpr Shape shape = shape_of(F);
  if constexpr (shape.even) a = absolute(a);
  if (is_unknown(a) || is_nan(a.head)) return a;
  // A range is open, so it may end on an edge; but rounding it outward may hide on which side of one it lies.
  const double from_low = is_finite(shape.low) ? order(a, exact(shape.low)) : 1;
  const double from_high = is_finite(shape.high) ? order(a, exact(shape.high)) : -1;
  if (from_low == -1 || from_high == 1) return exact(quiet_nan());
  if (from_low == infinity() || from_high == infinity()) return unknown();
  if (is_special(a) || from_low == 0 || from_high == 0) return is_exact(a) ? at_edge<F>(a.head) : unknown();
  if (F == Real::exp2 && is_exact(a) && a.head == rint(a.head) && magnitude(a.head) < 1000)
    return exact(power_of_two(static_cast<int>(a.head)));
  if (const Ball parted = in_parts<F>(a); !is_unknown(parted)) return parted;
  if constexpr (shape.direction != 0) return monotonic<F>(a);
  if constexpr (F == Real::sin || F == Real::cos) return wave<F>(a, 1);
  if constexpr (F == Real::sinpi || F == Real::cospi) return wave<F>(a, 4);  // Above pi.
  if constexpr (F == Real::tgamma || F == Real::lgamma) {
    // On the positive axis both are least near 1.4616.
    const Range x = whole(a);
    if (x.low > 1.47 || (x.low > 0 && x.high < 1.46)) return monotonic<F>(a, x.low > 1.47);
  }
  if constexpr (F == Real::tgamma || F == Real::lgamma || is_bessel(F)) return as_screened<F>(a);
  return unknown();
}

// For a function that is monotonic in each argument over the whole box.
template <Real F>
ULPLAB_HD Ball over_corners(Range x, Range y, int sign) {
  double low = infinity();
  double high = -infinity();
  for (int corner = 0; corner < (x.low == x.high && y.low == y.high ? 1 : 4); ++corner) {
    const double value = library<F>(corner % 2 == 0 ? x.low : x.high, corner < 2 ? y.low : y.high);
    if (is_nan(value)) return unknown();
    low = smaller(low, value);
    high = larger(high, value);
  }
  return between(low, high, sign);
}

// With an end at 0 signed as the members are.
ULPLAB_HD Range signed_ends(Ball a) {
  const Range x = whole(a);
  return is_exact(a) ? x : Range{x.low == 0 ? 0 : x.low, x.high == 0 ? -0.0 : x.high};
}

template <Real F>
ULPLAB_CALLED Ball apply(Ball a, Ball b) {
  if constexpr (F == Real::add) return add(a, b);
  if constexpr (F == Real::multiply) return multiply(a, b);
  if constexpr (F == Real::divide) return divide(a, b);
  if (is_unknown(a) || is_unknown(b)) return unknown();
  if (is_exact(a) && is_exact(b)) {
    const double value = library<F>(a.head, b.head);
    const bool edge =
        is_special(a) || is_special(b) || (F == Real::pow && (magnitude(a.head) == 1 || b.head == 1));
    if (F == Real::fmod || F == Real::remainder || is_nan(value) ||
        (edge && (F != Real::atan2 || value == 0)))
      return exact(value);
  }
  if (F == Real::fmod || F == Real::remainder) return unknown();
  // Only pow(NaN, 0) and pow(1, NaN) lose a NaN.
  if (is_nan(a.head)) return side_of(b) != 0 ? a : unknown();
  if (is_nan(b.head)) return order(a, exact(1)) != infinity() ? b : unknown();
  if (!is_finite(a.head) || !is_finite(b.head) || side_of(a) == 0) return unknown();
  if constexpr (F == Real::hypot)
    return is_unknown(absolute(b)) ? unknown() : over_corners<F>(whole(absolute(a)), whole(absolute(b)), 1);
  if constexpr (F == Real::atan2) return over_corners<F>(signed_ends(a), signed_ends(b), side_of(a));
  if (side_of(a) > 0) return over_corners<F>(signed_ends(a), whole(b), 1);
  // A negative base has a power only for a whole exponent.
  const Range y = whole(b);
  if (floor(y.low) == floor(y.high) && y.low != floor(y.low)) return exact(quiet_nan());
  if (!is_exact(b)) return unknown();
  const Ball size = over_corners<F>(signed_ends(negate(a)), y, 1);
  return fmod(b.head, 2) == 0 ? size : negate(size);
}

}  // namespace ulplab::balls
