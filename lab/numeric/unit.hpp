// A model of a matrix unit, for the host and the GPU alike. It follows Khattak and Mikaitis (arXiv
// 2512.07004) and MMA-Sim (arXiv 2511.10909); docs/matmul.md lists what was settled on the hardware.
//
// The unit takes a block of products at a time. They are exact. They and the accumulator are aligned to the
// largest exponent among them and cut to a fixed number of fraction bits, then added exactly, and the sum is
// rounded once. Every step here is exact in binary64.
#pragma once

#include <array>
#include <cmath>
#include <tuple>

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
  Format accumulator = f32;   // Or f16.
  bool widens = false;        // It has no FP8 of its own, and takes a block of 32 as two of f16.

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

// Of so many products, whose factors are in that format. Every zero result is +0.
ULPLAB_HD double aligned_sum(const Unit& unit, Format factors, int count, double c, const double* a,
                             const double* b) {
  const Format wide = unit.accumulator;
  const double least = unit.subnormal_at_emin ? factors.min_normal() : 0;
  double top = larger(weight_of(c, wide.min_normal()), power_of_two(unit.least_exponent));
  for (int i = 0; i < count; ++i)
    top = larger(
        top, unit.normalised ? weight_of(a[i] * b[i], 0) : weight_of(a[i], least) * weight_of(b[i], least));
  const double scale = power_of_two(unit.alignment_bits - exponent_field(top));
  double sum = whole_part(c * scale, unit.alignment);
  for (int i = 0; i < count; ++i) sum += whole_part(a[i] * b[i] * scale, unit.alignment);
  sum *= power_of_two(exponent_field(top) - unit.alignment_bits);
  if (!is_finite(sum)) return is_nan(sum) ? quiet_nan() : sum;
  const Format kept{wide.exponent_bits, unit.result_bits, wide.bias, Specials::ieee};
  const Rounded rounded = round_to(kept, sum, {unit.result});
  if (rounded.overflow) return with_sign(sum < 0, unit.saturates ? kept.max_finite() : infinity());
  return rounded.value == 0 || (unit.flushes_results && magnitude(rounded.value) < wide.min_normal())
             ? 0
             : rounded.value;
}

// The accumulator after one block. A unit that widens starts from zero with the products whose index mod 4 is
// 0 or 1, goes on with the others, and adds the accumulator last, to nearest.
ULPLAB_HD double add_block(const Unit& unit, double c, const double* a, const double* b) {
  if (!unit.widens) return aligned_sum(unit, unit.input, unit.block, c, a, b);
  constexpr int half = 16;
  double sum = 0;
  for (int first = 0; first < 4; first += 2) {
    std::array<double, half> as{};
    std::array<double, half> bs{};
    for (int i = 0; i < half; ++i) {
      as[i] = a[first + (i / 2 * 4) + (i % 2)];
      bs[i] = b[first + (i / 2 * 4) + (i % 2)];
    }
    sum = aligned_sum(unit, f16, half, sum, as.data(), bs.data());
  }
  return round_to(unit.accumulator, c + sum).value;
}

// Of `count` products, whose factors are factors(i). After each `run` of them the unit's sum is added to one
// in f32.
template <class Factors>
double unit_sum(const Unit& unit, size_t count, size_t run, const Factors& factors) {
  double total = 0;
  for (size_t start = 0; start < count; start += run) {
    const size_t end = smaller(count, start + run);
    double sum = 0;
    for (size_t first = start; first < end; first += unit.block) {
      std::array<double, 32> a{};
      std::array<double, 32> b{};
      for (size_t i = 0; i < smaller<size_t>(unit.block, end - first); ++i)
        std::tie(a[i], b[i]) = factors(first + i);
      sum = add_block(unit, sum, a.data(), b.data());
    }
    total = static_cast<float>(total + sum);
  }
  return total;
}

}  // namespace ulplab::matmul
