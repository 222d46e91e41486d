// As much of CUDA as has an exact meaning on the host. It comes before a user's code there, and is never
// compiled into ulplab itself.
#pragma once

#include <type_traits>

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "ulplab/detail/rounding.hpp"

#define __host__
#define __device__
#define __constant__
#define __global__
#define ULPLAB_ENTRY __attribute__((visibility("default")))
#define __forceinline__ inline
#define __launch_bounds__(...)

inline float __uint_as_float(unsigned v) { return __builtin_bit_cast(float, v); }
inline float __int_as_float(int v) { return __builtin_bit_cast(float, v); }
inline unsigned __float_as_uint(float v) { return __builtin_bit_cast(unsigned, v); }
inline int __float_as_int(float v) { return __builtin_bit_cast(int, v); }
inline double __longlong_as_double(long long v) { return __builtin_bit_cast(double, v); }
inline long long __double_as_longlong(double v) { return __builtin_bit_cast(long long, v); }

template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
  return b < a || a != a || (a == b && signbit(b)) ? b : a;
}
template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
  return a < b || a != a || (a == b && signbit(a)) ? b : a;
}
inline float __saturatef(float v) { return v > 0 ? min(v, 1) : 0; }
inline float fdividef(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

// These are never fused.
#define ULPLAB_ROUNDED(name, op)                                                     \
  [[gnu::noinline]] inline float __f##name##_rn(float a, float b) { return a op b; } \
  [[gnu::noinline]] inline double __d##name##_rn(double a, double b) { return a op b; }
ULPLAB_ROUNDED(add, +)
ULPLAB_ROUNDED(sub, -)
ULPLAB_ROUNDED(mul, *)
ULPLAB_ROUNDED(div, /)

// A double has over twice the precision of these, so an operation in it that is rounded again is correctly
// rounded. CUDA may fuse a product with a sum, and this does not.
template <const ulplab::Format& F>
struct UlplabNarrow {
  using Self = UlplabNarrow;
  unsigned short bits;

  UlplabNarrow() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  UlplabNarrow(T v) : bits(ulplab::encode(F, ulplab::round_to(F, static_cast<double>(v)).value)) {}
  operator float() const { return ulplab::decode(F, bits); }

  friend Self operator+(Self a, Self b) { return ulplab::decode(F, a.bits) + ulplab::decode(F, b.bits); }
  friend Self operator-(Self a, Self b) { return ulplab::decode(F, a.bits) - ulplab::decode(F, b.bits); }
  friend Self operator*(Self a, Self b) { return ulplab::decode(F, a.bits) * ulplab::decode(F, b.bits); }
  friend Self operator/(Self a, Self b) { return ulplab::decode(F, a.bits) / ulplab::decode(F, b.bits); }
  friend Self operator-(Self a) { return -ulplab::decode(F, a.bits); }
  friend Self& operator+=(Self& a, Self b) { return a = a + b; }
  friend Self& operator-=(Self& a, Self b) { return a = a - b; }
  friend Self& operator*=(Self& a, Self b) { return a = a * b; }
  friend Self& operator/=(Self& a, Self b) { return a = a / b; }
  friend Self __hadd(Self a, Self b) { return a + b; }
  friend Self __hsub(Self a, Self b) { return a - b; }
  friend Self __hmul(Self a, Self b) { return a * b; }
  friend Self __hneg(Self a) { return -a; }
  friend Self __habs(Self a) { return fabsf(a); }
  friend Self __hmin(Self a, Self b) { return min<float, float>(a, b); }
  friend Self __hmax(Self a, Self b) { return max<float, float>(a, b); }
};

#define ULPLAB_NARROW(type, alias, name, format)                                           \
  using type = UlplabNarrow<ulplab::format>;                                               \
  using alias = type;                                                                      \
  inline type __ushort_as_##name(unsigned short v) { return __builtin_bit_cast(type, v); } \
  inline unsigned short __##name##_as_ushort(type v) { return v.bits; }                    \
  inline float __##name##2float(type v) { return v; }                                      \
  inline type __float2##name(float v) { return v; }                                        \
  inline type __float2##name##_rn(float v) { return v; }                                   \
  inline type __double2##name(double v) { return v; }
ULPLAB_NARROW(__half, half, half, f16)
ULPLAB_NARROW(__nv_bfloat16, nv_bfloat16, bfloat16, bf16)

// A kernel in the file may name these. It is never run, so the functions need no bodies.
#define __shared__
#define __align__(n) alignas(n)
struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};
inline constexpr dim3 threadIdx{0, 0, 0}, blockIdx{0, 0, 0}, blockDim, gridDim;
inline constexpr int warpSize = 32;
void __syncthreads();
void __syncwarp(unsigned = 0);
void __threadfence();
template <class T>
T __ldg(const T* p) {
  return *p;
}
// clang-format off
#define ULPLAB_ATOMIC(name) template <class T, class... More> T atomic##name(T*, More...);
ULPLAB_ATOMIC(Add) ULPLAB_ATOMIC(Min) ULPLAB_ATOMIC(Max) ULPLAB_ATOMIC(Exch) ULPLAB_ATOMIC(CAS)
#define ULPLAB_SHUFFLE(name) template <class T> T __shfl##name##sync(unsigned, T, int, int = 0);
ULPLAB_SHUFFLE(_) ULPLAB_SHUFFLE(_up_) ULPLAB_SHUFFLE(_down_) ULPLAB_SHUFFLE(_xor_)
#define ULPLAB_VECTORS(name, T) \
  struct name##2 { T x, y; }; \
  struct name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
ULPLAB_VECTORS(float, float) ULPLAB_VECTORS(double, double) ULPLAB_VECTORS(int, int) ULPLAB_VECTORS(uint, unsigned)
    // clang-format on
