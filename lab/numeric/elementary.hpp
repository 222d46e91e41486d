// Logarithms and powers from correctly rounded operations alone, so that generated data has the same bits
// under every libm.
#pragma once

#include <cmath>
#include <numbers>

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// log x = e log 2 + 2 atanh((m - 1) / (m + 1)), for x = m 2^e with m in [1, 2).
ULPLAB_HD double logarithm(double x) {
  const int exponent = exponent_field(x);
  const double m = x * power_of_two(-exponent);
  const double z = (m - 1) / (m + 1);
  double series = 0;
  for (int k = 35; k > 0; k -= 2) series = (series * z * z) + (1.0 / k);
  return (exponent * std::numbers::ln2) + (2 * z * series);
}

// 2^t, with the fraction's power by Taylor's series.
inline double two_to_the(double t) {
  const double rest = (t - std::floor(t)) * std::numbers::ln2;
  double series = 1;
  for (int k = 18; k > 0; --k) series = 1 + (series * rest / k);
  return series * power_of_two(static_cast<int>(std::floor(t)));
}

}  // namespace ulplab
