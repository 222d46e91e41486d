// A fixed-point accumulator wide enough for any sum of binary64 values or of their products.
// Addition is exact, so the order of the terms does not matter.
#pragma once

#include <array>

#include "lab/rounding.hpp"

namespace ulplab {

class ExactSum {
 public:
  // Adds whole * 2^scale, for scales from -2200 to 2100.
  void add_scaled(i64 whole, int scale);
  void add(double term);
  void add_product(double a, double b);
  void merge(const ExactSum& other);

  // The sum over `divisor`, rounded once. An exact zero is +0; infinities and NaN follow IEEE 754.
  [[nodiscard]] double rounded(Format format, u64 divisor = 1) const;

 private:
  // Digit k weighs 2^(32k + lowest). Each has 31 spare bits, in which carries wait.
  static constexpr int lowest = -2208;
  static constexpr int digit_count = 140;
  using Digits = std::array<i64, digit_count>;

  static void carry(Digits& digits);

  Digits digits_{};
  u32 pending_ = 0;     // Additions since the last carry.
  double special_ = 0;  // The sum of the terms that are not finite.
};

}  // namespace ulplab
