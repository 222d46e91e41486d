// The types that the public headers accept, and their values.
#pragma once

#include "ulplab/detail/value_types.hpp"

// Declared as CUDA declares them, so that its headers may come before these, after them or not at all.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace ulplab::detail {

template <class T>
inline constexpr bool is_value = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                                 std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

// The laboratory's type with the same bits.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, __half>, Half,
                                  std::conditional_t<std::is_same_v<T, __nv_bfloat16>, Brain, T>>;

template <class T>
ULPLAB_HD constexpr Format format_for() {
  static_assert(is_value<T>, "ulplab: the type must be float, double, __half or __nv_bfloat16");
  return format_of<Stored<T>>();
}

// Exact, even under flush-to-zero.
template <class T>
ULPLAB_HD double value_of(T x) {
  return decode_fields(format_for<T>(), __builtin_bit_cast(WordOf<T>, x));
}

// For a value of T's format.
template <class T>
ULPLAB_HD T from_value(double x) {
  return __builtin_bit_cast(T, static_cast<WordOf<T>>(encode(format_for<T>(), x)));
}

}  // namespace ulplab::detail
