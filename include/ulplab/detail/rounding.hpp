// The one routine that rounds a real number to a format. Doubles, decimal text, MPFR numbers and exact
// sums all reach it as 64 leading bits with a sticky last bit, so nothing is ever rounded twice.
#pragma once

#include "ulplab/detail/format.hpp"

namespace ulplab {

enum class Rounding : unsigned char { nearest_even, nearest_away, toward_zero, up, down };

struct Rule {
  Rounding rounding = Rounding::nearest_even;
  bool saturate = false;  // Overflow and infinity give the largest finite value.
};

// A non-zero real of size significand * 2^(exponent - 63), rounded to odd: the top bit is set, and the
// last bit is set if any bit below it would be.
struct Unrounded {
  bool negative;
  int exponent;
  u64 significand;
};

struct Rounded {
  double value;
  bool overflow;  // With an unbounded exponent, the result would have exceeded the largest finite value.
};

// An exponent beyond the reach of every format.
inline constexpr int far_exponent = 1 << 20;

// The real number whole * 2^scale, for whole > 0.
ULPLAB_HD Unrounded unrounded(bool negative, u64 whole, int scale) {
  const int shift = leading_zeros(whole);
  return {negative, scale + 63 - shift, whole << shift};
}

// x moved by an infinitesimal amount in the direction `tail` (-1, 0 or 1).
ULPLAB_HD Unrounded nudged(Unrounded x, int tail) {
  if (tail == 0) return x;
  if ((tail < 0) == x.negative) return {x.negative, x.exponent, x.significand | 1};
  if (x.significand == sign_bit) return {x.negative, x.exponent - 1, ~0ULL};
  return {x.negative, x.exponent, (x.significand - 1) | 1};
}

// A finite x, nudged. Zero needs a tail.
ULPLAB_HD Unrounded unrounded(double x, int tail = 0) {
  if (x == 0) return {tail < 0, -far_exponent, sign_bit | 1};
  const int exponent = exponent_field(x);
  const u64 whole = (bits_of(x) & ((1ULL << 52) - 1)) | (exponent > -1023 ? 1ULL << 52 : 0);
  return nudged(unrounded(is_negative(x), whole, larger(exponent, -1022) - 52), tail);
}

// What stands for a value too large for the format.
ULPLAB_HD double beyond_range(Format format, bool negative, bool clamp) {
  if (clamp || !format.has_nan()) return with_sign(negative, format.max_finite());
  return with_sign(negative, format.has_infinity() ? infinity() : quiet_nan());
}

ULPLAB_HD Rounded round_to(Format format, Unrounded x, Rule rule = {}) {
  if (!format.has_sign() && x.negative) return {quiet_nan(), false};
  const int exponent = larger(x.exponent, format.emin());
  const int dropped = 64 - format.precision() + (exponent - x.exponent);
  u64 kept = 0;
  u64 rest = dropped == 64 ? x.significand : 1;  // In units of 2^-64 of the last place.
  if (dropped < 64) {
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): it cannot tell that larger(a, b) - a is not negative.
    kept = x.significand >> dropped;
    rest = x.significand << (64 - dropped);
  }
  const bool outward = rule.rounding == (x.negative ? Rounding::down : Rounding::up);
  const bool nearest = rule.rounding == Rounding::nearest_even || rule.rounding == Rounding::nearest_away;
  const bool tie_goes_out = rule.rounding == Rounding::nearest_away || (kept & 1) != 0;
  if (nearest ? rest > sign_bit || (rest == sign_bit && tie_goes_out) : outward && rest != 0) ++kept;

  if (kept == 0 && !format.has_negative_zero()) return {format.has_sign() ? 0 : format.min_normal(), false};
  if (exponent <= format.emax()) {
    // A binary64 value is put together from its bits, because flush-to-zero would lose a subnormal product.
    const double size = format.bits() == 64
                            ? double_of((static_cast<u64>(exponent - format.emin()) << 52) + kept)
                            : static_cast<double>(kept) * power_of_two(exponent - format.fraction_bits);
    if (size <= format.max_finite()) return {with_sign(x.negative, size), false};
  }
  return {beyond_range(format, x.negative, rule.saturate || !(nearest || outward)), true};
}

ULPLAB_HD Rounded round_to(Format format, double x, Rule rule = {}) {
  if (!format.has_sign() && x <= 0) return {quiet_nan(), false};
  if (x == 0 || is_nan(x)) return {x == 0 && !format.has_negative_zero() ? 0 : x, false};
  if (!is_finite(x))
    return {beyond_range(format, is_negative(x), rule.saturate), rule.saturate || !format.has_nan()};
  return round_to(format, unrounded(x), rule);
}

}  // namespace ulplab
