// Numbers of up to 113 bits, held as integers so that no compiler flag or floating-point mode changes them.
#pragma once

#include "ulplab/detail/exact_sum.hpp"
#include "ulplab/detail/user_types.hpp"

namespace ulplab::detail {

// The size is whole * 2^scale. Bit 126 of `whole` is its highest, unless the size is 0.
struct Dyadic {
  bool negative;
  int scale;
  __uint128_t whole;
  double special;  // The infinity or NaN that stands in the number's place, or else 0.

  // floor(log2) of the size.
  [[nodiscard]] ULPLAB_HD int exponent() const { return scale + 126; }
};

// For whole < 2^127.
ULPLAB_HD Dyadic normalised(bool negative, __uint128_t whole, int scale) {
  if (whole == 0) return {negative, -far_exponent, 0, 0};
  const auto high = static_cast<u64>(whole >> 64);
  const int shift = (high != 0 ? leading_zeros(high) : 64 + leading_zeros(static_cast<u64>(whole))) - 1;
  return {negative, scale - shift, whole << shift, 0};
}

template <class T>
ULPLAB_HD Dyadic dyadic(T x) {
  const double value = detail::value_of(x);
  if (!is_finite(value)) return {false, 0, 0, value};
  const Scaled size = scaled(double_of(bits_of(value) & ~sign_bit));
  return normalised(is_negative(value), static_cast<u64>(size.whole), size.scale);
}

// In device code a long double is a double.
template <>
ULPLAB_HD Dyadic dyadic(long double x) {
#ifdef __CUDA_ARCH__
  return dyadic(static_cast<double>(x));
#else
  if (__builtin_isfinite(x) == 0) return dyadic(static_cast<double>(x));
  int exponent = 0;
  const long double fraction = __builtin_frexpl(__builtin_fabsl(x), &exponent);
  return normalised(x < 0, static_cast<__uint128_t>(fraction * 0x1p113L), exponent - 113);
#endif
}

// whole / 2^shift, rounded to odd, for shift > 0.
ULPLAB_HD __uint128_t shifted_to_odd(__uint128_t whole, int shift) {
  const int dropped = smaller(shift, 127);
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): it cannot tell that larger(a, b) - a is not negative.
  const __uint128_t kept = whole >> dropped;
  return kept | static_cast<__uint128_t>((kept << dropped) != whole);
}

// For a finite x other than 0.
ULPLAB_HD Unrounded leading_bits(Dyadic x) {
  return {x.negative, x.exponent(), static_cast<u64>(shifted_to_odd(x.whole, 63))};
}

ULPLAB_HD Rounded nearest(Format format, Dyadic x) {
  return x.whole == 0 ? round_to(format, x.special) : round_to(format, leading_bits(x));
}

// |a - b| for finite numbers, rounded to odd. The last 14 bits of each are 0, so a bit is dropped only
// from a term too small to cancel the other, which leaves over 120 bits above the sticky one.
ULPLAB_HD Dyadic separation(Dyadic a, Dyadic b) {
  const int scale = larger(a.scale, b.scale) + 1;
  const __uint128_t i = shifted_to_odd(a.whole, scale - a.scale);
  const __uint128_t j = shifted_to_odd(b.whole, scale - b.scale);
  return normalised(false, a.negative != b.negative ? i + j : larger(i, j) - smaller(i, j), scale);
}

}  // namespace ulplab::detail
