// Hopper's special-function unit, bit for bit, in the form of Oberman and Siu (ARITH 2005): the top bits of a
// fraction choose a row of a table, and a quadratic in the other 17 is truncated. Its sum has 41 bits, so
// binary64 holds all of it. Each function takes a number that is not subnormal in its format, and gives that
// sum, scaled.
#pragma once

#include <cmath>

#include "kernels/emulator/sfu_tables.hpp"
#include "ulplab/detail/portable.hpp"

namespace ulplab::emulator::sfu {

// k^2 / 2^19, without the partial products that weigh less than 2^19, for each k of 17 bits.
const int* squares();

template <size_t Rows>
ULPLAB_HD double quadratic(const Table<Rows>& table, const int* square, int place) {
  const int k = place & 0x1ffff;
  const Quadratic& row = table.rows[place >> 17];
  return ((row.c0 * 0x1p13) + table.bias + (static_cast<double>(row.c1) * k) +
          (static_cast<double>(row.c2) * square[k])) *
         0x1p-40;
}

ULPLAB_HD int fraction_of(double x) { return static_cast<int>((bits_of(x) >> 29) & 0x7fffff); }

// 2^e, or 0 for e = -1023.
ULPLAB_HD double scale(int e) { return double_of(static_cast<u64>(larger(e, -1023) + 1023) << 52); }

ULPLAB_HD double truncated(double x, int fraction_bits) {
  return double_of(bits_of(x) & (~0ULL << (52 - fraction_bits)));
}

ULPLAB_HD double rcp(double x, const int* square) {
  const double size = quadratic(rcp_table, square, fraction_of(x) << 1) * scale(-exponent_field(x));
  return std::copysign(x == 0 ? infinity() : size, x);
}

// A root's table has a half for each parity of the exponent.
ULPLAB_HD int root_place(double x) { return ((exponent_field(x) & 1) << 23) | fraction_of(x); }

ULPLAB_HD double rsqrt(double x, const int* square) {
  const double sum = quadratic(rsqrt_table, square, root_place(x));
  const double root = root_place(x) == 0 ? 1 : sum;
  const double size = x < infinity() ? root * scale(-(exponent_field(x) >> 1)) : 0;
  const double of_number = x < 0 ? quiet_nan() : size;
  return x == 0 ? std::copysign(infinity(), x) : of_number;
}

ULPLAB_HD double sqrt(double x, const int* square) {
  const double size = quadratic(sqrt_table, square, root_place(x)) * scale(exponent_field(x) >> 1);
  const double of_number = x < 0 ? quiet_nan() : size;
  return x == 0 || x == infinity() ? x : of_number;
}

// x is cut to 23 fraction bits. A negative one takes the one's complement, unless it is then whole.
ULPLAB_HD double ex2(double x, const int* square) {
  const auto size = static_cast<int>((magnitude(x) < 255 ? magnitude(x) : 255) * 0x1p23);
  const int fixed = x < 0 ? -size - static_cast<int>((size & 0x7fffff) != 0) : size;
  return quadratic(ex2_table, square, fixed & 0x7fffff) * scale(fixed >> 23);
}

// The exponent is added with 36 fraction bits, and a negative sum takes the one's complement.
ULPLAB_HD double lg2(double x, const int* square) {
  const double sum =
      exponent_field(x) + (std::floor(quadratic(lg2_table, square, fraction_of(x)) * 0x1p36) * 0x1p-36);
  const double of_finite = x == 1 ? 0 : sum + (sum < 0 ? 0x1p-36 : 0);
  const double of_positive = x == infinity() ? x : of_finite;
  const double of_number = x < 0 ? quiet_nan() : of_positive;
  return x == 0 ? -infinity() : of_number;
}

// The instruction first multiplies by 1 / (2 pi), toward zero. The unit keeps 25 fraction bits of those
// turns, and mirrors the odd quadrants by the one's complement.
template <bool Cosine>
ULPLAB_HD double wave(double x, const int* square) {
  const double turns = is_finite(x) ? truncated(magnitude(x) * 0x1.45f306p-3, 23) : 0;
  const int fixed = static_cast<int>((turns - std::floor(turns)) * 0x1p25) + (Cosine ? 1 << 23 : 0);
  const double size = quadratic(sin_table, square, ((fixed & (1 << 23)) != 0 ? ~fixed : fixed) & 0x7fffff);
  const bool negative = ((fixed & (1 << 24)) != 0) != (!Cosine && is_negative(x));
  return is_finite(x) ? with_sign(negative, size) : quiet_nan();
}

// Each binade from 2^-8 to 8 has its own rows, and reads 17 bits of the fraction below those that choose one.
inline constexpr std::array<int, 12> tanh_rows{0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43, 51};

ULPLAB_HD double tanh(double x, const int* square) {
  const int binade = smaller(larger(exponent_field(x) + 8, 0), 10);
  const int rows = tanh_rows[binade + 1] - tanh_rows[binade];
  const double sum =
      quadratic(tanh_table, square, (tanh_rows[binade] << 17) + ((fraction_of(x) * rows) >> 6));
  return magnitude(x) >= 0x1p-8 ? std::copysign(magnitude(x) < 8 ? sum : 1, x) : x;
}

}  // namespace ulplab::emulator::sfu
