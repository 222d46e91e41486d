// Correctly rounded arithmetic on every value type. A GPU uses its own 16-bit instructions. The host
// works in binary64 and rounds again, which changes nothing because 53 >= 2p + 2 (Figueroa, 1995).
#pragma once

#include <cmath>

#include "lab/numeric/two_sum.hpp"
#include "ulplab/detail/native.hpp"

namespace ulplab {

template <int E>
ULPLAB_HD Narrow<E> operator-(Narrow<E> x) {
  return {static_cast<u16>(x.bits ^ 0x8000)};
}

template <int E>
ULPLAB_HD Narrow<E> operator+(Narrow<E> a, Narrow<E> b) {
#ifdef __CUDA_ARCH__
  return stored(__hadd_rn(native(a), native(b)));
#else
  return narrowed<Narrow<E>>(widened(a) + widened(b));
#endif
}

template <int E>
ULPLAB_HD Narrow<E> operator-(Narrow<E> a, Narrow<E> b) {
  return a + -b;
}

template <int E>
ULPLAB_HD Narrow<E> operator*(Narrow<E> a, Narrow<E> b) {
#ifdef __CUDA_ARCH__
  return stored(__hmul_rn(native(a), native(b)));
#else
  return narrowed<Narrow<E>>(widened(a) * widened(b));
#endif
}

template <class T>
ULPLAB_HD WordOf<T> size_bits(T x) {
  return static_cast<WordOf<T>>(__builtin_bit_cast(WordOf<T>, x) & (format_of<T>().sign_mask() - 1));
}

template <int E>
ULPLAB_HD bool is_smaller(Narrow<E> a, Narrow<E> b) {
  return size_bits(a) < size_bits(b);
}

// a b + c, rounded once.
template <class T>
ULPLAB_HD T fused(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, c);
  } else {
#if __CUDA_ARCH__ >= 800
    return stored(__hfma(native(a), native(b), native(c)));
#else
    const auto [total, error] = two_sum(widened(a) * widened(b), widened(c));
    if (!is_finite(total) || error == 0) return narrowed<T>(total);
    return narrowed<T>(round_to(format_of<T>(), unrounded(total, sign_of(error))).value);
#endif
  }
}

// The count is not rounded to T, in which it might not even be finite.
template <class T>
ULPLAB_HD T over_count(T x, u64 count) {
  return narrowed<T>(widened(x) / static_cast<double>(count));
}

// The identity of addition: x + -0 is x, even if x is a zero.
template <class T>
ULPLAB_HD T negative_zero() {
  return -T{};
}

}  // namespace ulplab
