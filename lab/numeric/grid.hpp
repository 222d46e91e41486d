#pragma once

#include "ulplab/detail/rounding.hpp"

namespace ulplab {

// The values of a format, and how a number comes to be one.
struct Grid {
  Format format = f64;
  bool truncates = false;
  bool flushes = false;

  // It gives round_to's values. Adding 1.5 2^52 ULP leaves a whole number of them, rounded to even.
  ULPLAB_HD double operator()(double x) const {
    double value = x;
    if (truncates) {
      value = round_to(format, x, {Rounding::toward_zero}).value;
    } else if (format.fraction_bits == f32.fraction_bits) {
      value = static_cast<float>(x);
    } else if (format.fraction_bits < f64.fraction_bits) {
      const double binade = double_of(bits_of(smaller(magnitude(x), 0x1p200)) & infinity_bits);
      const double shift =
          larger(binade, format.min_normal()) * 1.5 * power_of_two(52 - format.fraction_bits);
      const double size = (magnitude(x) + shift) - shift;
      value = size > format.max_finite() ? beyond_range(format, is_negative(x), false)
                                         : with_sign(is_negative(x), size);
    }
    return flushes && magnitude(value) < format.min_normal() ? 0 * value : value;
  }
};

}  // namespace ulplab
