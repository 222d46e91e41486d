// Bit-level access to binary64, for headers that the host compiler, nvcc and NVRTC all read.
// NVRTC has no standard library, so those headers include nothing but each other.
#pragma once

#ifdef __CUDACC__
#define ULPLAB_HD __host__ __device__ __forceinline__
#else
#define ULPLAB_HD [[gnu::always_inline]] inline
#endif

namespace ulplab {

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

inline constexpr u64 sign_bit = 1ULL << 63;
inline constexpr u64 infinity_bits = 0x7ffULL << 52;

template <class T>
ULPLAB_HD constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
ULPLAB_HD constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

ULPLAB_HD constexpr u64 bits_of(double x) { return __builtin_bit_cast(u64, x); }
ULPLAB_HD constexpr double double_of(u64 bits) { return __builtin_bit_cast(double, bits); }
ULPLAB_HD constexpr double infinity() { return double_of(infinity_bits); }
ULPLAB_HD constexpr double quiet_nan() { return double_of(infinity_bits | (1ULL << 51)); }

ULPLAB_HD double magnitude(double x) {
#ifdef __CUDA_ARCH__
  return fabs(x);
#else
  return __builtin_fabs(x);
#endif
}

ULPLAB_HD bool is_negative(double x) { return (bits_of(x) & sign_bit) != 0; }
ULPLAB_HD bool is_finite(double x) { return magnitude(x) < infinity(); }
ULPLAB_HD bool is_nan(double x) { return x != x; }
ULPLAB_HD int sign_of(double x) { return static_cast<int>(x > 0) - static_cast<int>(x < 0); }
ULPLAB_HD double with_sign(bool negative, double size) {
  return double_of(bits_of(size) | (negative ? sign_bit : 0));
}

// 2^e, for -1074 <= e <= 1023.
ULPLAB_HD constexpr double power_of_two(int e) {
  return double_of(e >= -1022 ? static_cast<u64>(e + 1023) << 52 : 1ULL << ((e + 1074) & 63));
}

// floor(log2|x|) for a normal x; -1023 for zero and the subnormals; 1024 for infinity and NaN.
ULPLAB_HD int exponent_field(double x) { return static_cast<int>((bits_of(x) >> 52) & 0x7ff) - 1023; }

// For bits other than 0.
ULPLAB_HD int leading_zeros(u64 bits) {
#ifdef __CUDA_ARCH__
  return __clzll(static_cast<i64>(bits));
#else
  return __builtin_clzll(bits);
#endif
}

}  // namespace ulplab
