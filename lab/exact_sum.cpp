#include "ulplab/detail/exact_sum.hpp"

#include <algorithm>

namespace ulplab {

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

  using u128 = __uint128_t;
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
