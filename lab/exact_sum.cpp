#include "lab/exact_sum.hpp"

#include <algorithm>
#include <vector>

namespace ulplab {
namespace {

using i128 = __int128_t;
using u128 = __uint128_t;
constexpr i64 digit_mask = 0xffffffff;

struct Scaled {
  i64 whole;
  int scale;
};

Scaled scaled(double x) {
  const int exponent = exponent_field(x);
  const auto whole =
      static_cast<i64>((bits_of(x) & f64.fraction_mask()) | (exponent > -1023 ? 1ULL << 52 : 0));
  return {is_negative(x) ? -whole : whole, std::max(exponent, -1022) - 52};
}

}  // namespace

void ExactSum::carry(Digits& digits) {
  for (int k = 0; k + 1 < digit_count; ++k) {
    digits[k + 1] += digits[k] >> 32;
    digits[k] &= digit_mask;
  }
}

void ExactSum::add_scaled(i64 whole, int scale) {
  const int k = (scale - lowest) / 32;
  const i128 shifted = static_cast<i128>(whole) << ((scale - lowest) % 32);
  digits_[k] += static_cast<i64>(shifted & digit_mask);
  digits_[k + 1] += static_cast<i64>((shifted >> 32) & digit_mask);
  digits_[k + 2] += static_cast<i64>(shifted >> 64);
  if (++pending_ == 1U << 29) {
    carry(digits_);
    pending_ = 0;
  }
}

void ExactSum::add(double term) {
  if (!is_finite(term)) {
    special_ += term;
    return;
  }
  const auto [whole, scale] = scaled(term);
  add_scaled(whole, scale);
}

void ExactSum::add_product(double a, double b) {
  if (!is_finite(a) || !is_finite(b)) {
    special_ += a * b;
    return;
  }
  const Scaled x = scaled(a);
  const Scaled y = scaled(b);
  const i128 product = static_cast<i128>(x.whole) * y.whole;
  add_scaled(static_cast<i64>(product & ((1LL << 53) - 1)), x.scale + y.scale);
  add_scaled(static_cast<i64>(product >> 53), x.scale + y.scale + 53);
}

void ExactSum::merge(const ExactSum& other) {
  for (int k = 0; k < digit_count; ++k) digits_[k] += other.digits_[k];
  carry(digits_);
  pending_ = 0;
  special_ += other.special_;
}

double ExactSum::rounded(Format format, u64 divisor) const {
  if (special_ != 0) return round_to(format, special_).value;
  Digits digits = digits_;
  carry(digits);
  const bool negative = digits.back() < 0;
  if (negative) {
    for (i64& digit : digits) digit = -digit;
    carry(digits);
  }
  if (std::ranges::all_of(digits, [](i64 digit) { return digit == 0; })) return 0;

  // Long division from the top, continued with zero digits until the quotient has more than 64 bits.
  u128 quotient = 0;
  u128 remainder = 0;
  int k = digit_count;
  while ((quotient >> 64) == 0) {
    --k;
    remainder = (remainder << 32) | static_cast<u64>(k >= 0 ? digits[k] : 0);
    quotient = (quotient << 32) | (remainder / divisor);
    remainder %= divisor;
  }
  const int extra = 64 - leading_zeros(static_cast<u64>(quotient >> 64));
  const bool sticky =
      remainder != 0 || (quotient & ((u128{1} << extra) - 1)) != 0 ||
      std::any_of(digits.begin(), digits.begin() + std::max(k, 0), [](i64 digit) { return digit != 0; });
  const u64 whole = static_cast<u64>(quotient >> extra) | static_cast<u64>(sticky);
  return round_to(format, unrounded(negative, whole, (32 * k) + lowest + extra)).value;
}

}  // namespace ulplab
