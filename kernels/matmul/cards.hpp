// The parameters of NVIDIA's matrix units, from Khattak and Mikaitis (arXiv 2512.07004) and MMA-Sim (arXiv
// 2511.10909). docs/matmul.md says which were confirmed, and on what.
#pragma once

#include <string_view>

#include "lab/numeric/unit.hpp"

namespace ulplab::matmul {

// How an instruction takes FP8.
enum class Fp8 : unsigned char {
  cut,      // Terms and sums keep 13 fraction bits.
  widened,  // Through the f16 unit.
  whole,    // As the 16-bit formats.
};

struct Card {
  std::string_view name;
  int block;  // Of 16-bit products. It takes half as many in tf32, and twice as many in FP8.
  int alignment_bits;
  int least_exponent;
  int least_f16_exponent;  // With an f16 accumulator.
  Fp8 fp8 = Fp8::cut;
};

// No f16 product is as small as the least normal f32, so that is as good as no least exponent.
inline constexpr Card v100{"V100", 4, 23, f32.emin(), -19};
inline constexpr Card a100{"A100", 8, 24, -132, -20};
inline constexpr Card ada{"Ada", 8, 24, -132, -20};
inline constexpr Card h100{"H100", 16, 25, -133, -21};
inline constexpr Card b200{"B200", 16, 25, -133, -21, Fp8::widened};

// The same card, through an instruction that takes FP8 another way.
constexpr Card by_route(Card card, Fp8 fp8) {
  card.fp8 = fp8;
  return card;
}

constexpr Unit unit_of(const Card& card, Format input, Format accumulator = f32) {
  Unit unit{.input = input,
            .block = input == tf32 ? card.block / 2 : card.block * 16 / input.bits(),
            .alignment_bits = card.alignment_bits,
            .result_bits = accumulator.fraction_bits,
            .result = accumulator == f16 ? Rounding::nearest_even : Rounding::toward_zero,
            .least_exponent = accumulator == f16 ? card.least_f16_exponent : card.least_exponent,
            .accumulator = accumulator,
            .widens = input.bits() == 8 && card.fp8 == Fp8::widened};
  if (input.bits() == 8 && card.fp8 == Fp8::cut) {
    unit.alignment_bits = 13;
    unit.result_bits = smaller(unit.result_bits, 13);
  }
  return unit;
}

}  // namespace ulplab::matmul
