// Binary floating-point formats, described by their parameters. Every value of every format is also a
// binary64 value, so the laboratory carries values as doubles and the format beside them.
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// Which bit patterns are not numbers.
enum class Specials : unsigned char {
  ieee,           // The top exponent holds the infinities and the NaNs.
  nan_only,       // No infinity; the all-ones magnitude is NaN.
  unsigned_zero,  // No infinity; the pattern of -0 is the one NaN.
  none,           // Every pattern is a number, so overflow saturates.
  scale,          // Powers of two, with no sign and no zero; all ones is NaN.
};

struct Format {
  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;

  ULPLAB_HD constexpr bool operator==(const Format& other) const {
    return exponent_bits == other.exponent_bits && fraction_bits == other.fraction_bits &&
           bias == other.bias && specials == other.specials;
  }

  [[nodiscard]] ULPLAB_HD constexpr int bits() const {
    return (has_sign() ? 1 : 0) + exponent_bits + fraction_bits;
  }
  [[nodiscard]] ULPLAB_HD constexpr bool has_sign() const { return specials != Specials::scale; }
  [[nodiscard]] ULPLAB_HD constexpr bool has_nan() const { return specials != Specials::none; }
  [[nodiscard]] ULPLAB_HD constexpr bool has_negative_zero() const {
    return has_sign() && specials != Specials::unsigned_zero;
  }
  [[nodiscard]] ULPLAB_HD constexpr int precision() const { return fraction_bits + 1; }
  [[nodiscard]] ULPLAB_HD constexpr bool has_infinity() const { return specials == Specials::ieee; }
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): no format has more than 64 bits.
  [[nodiscard]] ULPLAB_HD constexpr u64 sign_mask() const { return 1ULL << (exponent_bits + fraction_bits); }
  [[nodiscard]] ULPLAB_HD constexpr u64 fraction_mask() const { return (1ULL << fraction_bits) - 1; }

  // The bit pattern of the largest finite value.
  [[nodiscard]] ULPLAB_HD constexpr u64 max_code() const {
    if (specials == Specials::unsigned_zero || specials == Specials::none) return sign_mask() - 1;
    return sign_mask() - 1 - (has_infinity() ? 1ULL << fraction_bits : 1);
  }
  [[nodiscard]] ULPLAB_HD constexpr int emin() const { return (has_sign() ? 1 : 0) - bias; }
  [[nodiscard]] ULPLAB_HD constexpr int emax() const {
    return static_cast<int>(max_code() >> fraction_bits) - bias;
  }
  [[nodiscard]] ULPLAB_HD constexpr double max_finite() const {
    return static_cast<double>((max_code() & fraction_mask()) + fraction_mask() + 1) *
           power_of_two(emax() - fraction_bits);
  }
  [[nodiscard]] ULPLAB_HD constexpr double min_normal() const { return power_of_two(emin()); }
  [[nodiscard]] ULPLAB_HD constexpr double min_subnormal() const {
    return power_of_two(emin() - fraction_bits);
  }
  // The largest relative error of rounding to nearest, short of underflow and overflow.
  [[nodiscard]] ULPLAB_HD constexpr double unit_roundoff() const { return power_of_two(-precision()); }
};

inline constexpr Format f64{11, 52, 1023, Specials::ieee};
inline constexpr Format f32{8, 23, 127, Specials::ieee};
inline constexpr Format tf32{8, 10, 127, Specials::ieee};
inline constexpr Format f16{5, 10, 15, Specials::ieee};
inline constexpr Format bf16{8, 7, 127, Specials::ieee};
inline constexpr Format e4m3{4, 3, 7, Specials::nan_only};
inline constexpr Format e5m2{5, 2, 15, Specials::ieee};
inline constexpr Format e4m3fnuz{4, 3, 8, Specials::unsigned_zero};
inline constexpr Format e5m2fnuz{5, 2, 16, Specials::unsigned_zero};
inline constexpr Format e2m3{2, 3, 1, Specials::none};
inline constexpr Format e3m2{3, 2, 3, Specials::none};
inline constexpr Format e2m1{2, 1, 1, Specials::none};
inline constexpr Format e8m0{8, 0, 127, Specials::scale};

// The value of a bit pattern, by operations that flush-to-zero does not affect.
ULPLAB_HD double decode_fields(Format format, u64 code) {
  if (format.bits() == 64) return double_of(code);
  const bool negative = (code & format.sign_mask()) != 0;
  const u64 size = code & (format.sign_mask() - 1);
  if (negative && size == 0 && !format.has_negative_zero()) return quiet_nan();
  if (size > format.max_code()) {
    return with_sign(negative,
                     format.has_infinity() && size == format.max_code() + 1 ? infinity() : quiet_nan());
  }
  const int field = static_cast<int>(size >> format.fraction_bits);
  const u64 significand =
      (size & format.fraction_mask()) | (field > 0 || !format.has_sign() ? format.fraction_mask() + 1 : 0);
  const int exponent = larger(field - format.bias, format.emin());
  return with_sign(negative,
                   static_cast<double>(significand) * power_of_two(exponent - format.fraction_bits));
}

// The same, by the hardware's conversion where there is one.
ULPLAB_HD double decode(Format format, u64 code) {
  if (format.bits() == 32) return static_cast<double>(__builtin_bit_cast(float, static_cast<u32>(code)));
  return decode_fields(format, code);
}

// How many positive values of the format are at most |x|, for a finite value x of the format.
ULPLAB_HD u64 ordinal(Format format, double x) {
  const u64 size = bits_of(x) & ~sign_bit;
  if (format.bits() == 64) return size;
  if (magnitude(x) < format.min_normal()) {
    return static_cast<u64>(magnitude(x) * power_of_two(format.fraction_bits - format.emin()));
  }
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): no format has more than 52 fraction bits.
  return (size - (static_cast<u64>(1023 - format.bias) << 52)) >> (52 - format.fraction_bits);
}

// The bit pattern of a value of the format.
ULPLAB_HD u64 encode(Format format, double x) {
  const u64 sign = is_negative(x) && format.has_sign() ? format.sign_mask() : 0;
  if (is_finite(x)) return sign | ordinal(format, x);
  const u64 quiet = is_nan(x) && format.has_infinity() ? 1ULL << (format.fraction_bits - 1) : 0;
  return sign | (format.max_code() + 1) | quiet;
}

}  // namespace ulplab
