// A model of a matrix unit, for the host and the GPU alike. It follows Khattak and Mikaitis (arXiv
// 2512.07004) and MMA-Sim (arXiv 2511.10909); docs/matmul.md lists what was settled on the hardware.
//
// The unit takes a block of products at a time. They are exact. They and the accumulator are aligned to the
// largest exponent among them and cut to a fixed number of fraction bits, then added exactly, and the sum is
// rounded once. Every step here is exact in binary64.
#pragma once

#include <cmath>

#include "ulplab/detail/rounding.hpp"

namespace ulplab::matmul {

struct Unit {
  Format input;
  int block;                                   // Products that are added at once. It divides 32.
  int alignment_bits;                          // Fraction bits that survive alignment, at most 45.
  int result_bits;                             // Fraction bits of the sum.
  Rounding alignment = Rounding::toward_zero;  // Or down, or nearest_even.
  Rounding result = Rounding::toward_zero;
  bool normalised = false;        // A product's exponent is its own, and not the sum of its factors'.
  bool subnormal_at_emin = true;  // A subnormal factor counts with the least normal exponent.
  bool flushes_inputs = false;
  bool flushes_results = false;
  bool saturates = false;     // A sum from 2^128 up gives the largest value, and not infinity.
  int least_exponent = -133;  // No block is aligned to a lower one.

  bool operator==(const Unit&) const = default;
};

// 2^floor(log2|x|), but at least `least`. What is zero or not finite has no say in the alignment.
ULPLAB_HD double weight_of(double x, double least) {
  const double power = double_of(bits_of(x) & infinity_bits);
  return power == 0 || power == infinity() ? 0 : larger(power, least);
}

ULPLAB_HD double whole_part(double x, Rounding rounding) {
  if (rounding == Rounding::toward_zero) return trunc(x);
  return rounding == Rounding::down ? floor(x) : rint(x);
}

// The accumulator after one block. Every zero result is +0.
ULPLAB_HD double add_block(const Unit& unit, double c, const double* a, const double* b) {
  const double least = unit.subnormal_at_emin ? unit.input.min_normal() : 0;
  double top = larger(weight_of(c, f32.min_normal()), power_of_two(unit.least_exponent));
  for (int i = 0; i < unit.block; ++i)
    top = larger(
        top, unit.normalised ? weight_of(a[i] * b[i], 0) : weight_of(a[i], least) * weight_of(b[i], least));
  const double scale = power_of_two(unit.alignment_bits - exponent_field(top));
  double sum = whole_part(c * scale, unit.alignment);
  for (int i = 0; i < unit.block; ++i) sum += whole_part(a[i] * b[i] * scale, unit.alignment);
  sum *= power_of_two(exponent_field(top) - unit.alignment_bits);
  if (!is_finite(sum)) return is_nan(sum) ? quiet_nan() : sum;
  const Format kept{8, unit.result_bits, 127, Specials::ieee};
  const Rounded rounded = round_to(kept, sum, {unit.result});
  if (rounded.overflow) return with_sign(sum < 0, unit.saturates ? kept.max_finite() : infinity());
  return magnitude(rounded.value) < (unit.flushes_results ? f32.min_normal() : f32.min_subnormal())
             ? 0
             : rounded.value;
}

}  // namespace ulplab::matmul
