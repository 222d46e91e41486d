// A fixed-point accumulator wide enough for any sum of binary64 values or of their products.
// Addition is exact, so the order of the terms does not matter.
#pragma once

#include "ulplab/detail/fixed_array.hpp"
#include "ulplab/detail/rounding.hpp"

namespace ulplab {

// A finite double as whole * 2^scale, with a scale of at least -1074.
struct Scaled {
  i64 whole;
  int scale;
};

ULPLAB_HD Scaled scaled(double x) {
  const int exponent = exponent_field(x);
  const auto whole =
      static_cast<i64>((bits_of(x) & ((1ULL << 52) - 1)) | (exponent > -1023 ? 1ULL << 52 : 0));
  const i64 sign = static_cast<i64>(bits_of(x)) >> 63;  // Without a branch: signs are hard to predict.
  return {(whole ^ sign) - sign, larger(exponent, -1022) - 52};
}

class ExactSum {
 public:
  // Adds whole * 2^scale, for scales from -2200 to 2100.
  ULPLAB_HD void add_scaled(i64 whole, int scale) {
    const int k = (scale - lowest) / 32;
    const __int128_t shifted = static_cast<__int128_t>(whole) << ((scale - lowest) % 32);
    digits_[k] += static_cast<i64>(shifted & digit_mask);
    digits_[k + 1] += static_cast<i64>((shifted >> 32) & digit_mask);
    digits_[k + 2] += static_cast<i64>(shifted >> 64);
    if (++pending_ == 1U << 29) {
      carry(digits_);
      pending_ = 0;
    }
  }

  ULPLAB_HD void add(double term) {
    if (is_finite(term)) {
      add_scaled(scaled(term).whole, scaled(term).scale);
    } else {
      special_ += term;
    }
  }

  ULPLAB_HD void add_product(double a, double b) {
    if (!is_finite(a) || !is_finite(b)) {
      special_ += a * b;
      return;
    }
    const __int128_t product = static_cast<__int128_t>(scaled(a).whole) * scaled(b).whole;
    const int scale = scaled(a).scale + scaled(b).scale;
    add_scaled(static_cast<i64>(product & ((1LL << 53) - 1)), scale);
    add_scaled(static_cast<i64>(product >> 53), scale + 53);
  }

  ULPLAB_HD void merge(const ExactSum& other) {
    for (int k = 0; k < digit_count; ++k) digits_[k] += other.digits_[k];
    carry(digits_);
    pending_ = 0;
    special_ += other.special_;
  }

  // Calls part(whole, scale) for terms whole * 2^scale that add up to the finite terms' sum.
  template <class Part>
  void for_each_part(const Part& part) const {
    for (int k = 0; k < digit_count; ++k) {
      if (digits_[k] != 0) part(digits_[k], (32 * k) + lowest);
    }
  }

  // The sum of the terms that are not finite, or 0.
  [[nodiscard]] double special() const { return special_; }

  // The sum over `divisor`, rounded once. An exact zero is +0; infinities and NaN follow IEEE 754.
  [[nodiscard]] ULPLAB_HD double rounded(Format format, u64 divisor = 1) const {
    return ExactSum(*this).round_in_place(format, divisor);
  }

  // The same without a copy on the stack. It spoils the sum.
  [[nodiscard]] ULPLAB_HD double round_in_place(Format format, u64 divisor = 1) {
    if (special_ != 0) return round_to(format, special_).value;
    Digits& digits = digits_;
    carry(digits);
    const bool negative = digits[digit_count - 1] < 0;
    if (negative) {
      for (i64& digit : digits.elements) digit = -digit;
      carry(digits);
    }
    int k = digit_count;
    while (k > 0 && digits[k - 1] == 0) --k;
    if (k == 0) return 0;

    using u128 = __uint128_t;
    // Long division from the top, continued with zero digits until the quotient has more than 64 bits.
    u128 quotient = 0;
    u128 remainder = 0;
    while ((quotient >> 64) == 0) {
      --k;
      remainder = (remainder << 32) | static_cast<u64>(k >= 0 ? digits[k] : 0);
      quotient = (quotient << 32) | (remainder / divisor);
      remainder %= divisor;
    }
    const int extra = 64 - leading_zeros(static_cast<u64>(quotient >> 64));
    bool sticky = remainder != 0 || (quotient & ((u128{1} << extra) - 1)) != 0;
    for (int below = 0; below < k; ++below) sticky |= digits[below] != 0;
    const u64 whole = static_cast<u64>(quotient >> extra) | static_cast<u64>(sticky);
    return round_to(format, unrounded(negative, whole, (32 * k) + lowest + extra)).value;
  }

 private:
  // Digit k weighs 2^(32k + lowest). Each has 31 spare bits, in which carries wait.
  static constexpr int lowest = -2208;
  static constexpr int digit_count = 140;
  static constexpr i64 digit_mask = 0xffffffff;
  using Digits = FixedArray<i64, digit_count>;

  ULPLAB_HD static void carry(Digits& digits) {
    for (int k = 0; k + 1 < digit_count; ++k) {
      digits[k + 1] += digits[k] >> 32;
      digits[k] &= digit_mask;
    }
  }

  Digits digits_{};
  u64 pending_ = 0;     // Additions since the last carry.
  double special_ = 0;  // The sum of the terms that are not finite.
};

}  // namespace ulplab
