// The C++ types in which arrays are stored and accumulated.
#pragma once

#include <type_traits>

#include "ulplab/detail/rounding.hpp"

namespace ulplab {

// A 16-bit value. Its arithmetic is in kernels/.
template <int ExponentBits>
struct Narrow {
  u16 bits;
};
using Half = Narrow<5>;
using Brain = Narrow<8>;

template <class T>
ULPLAB_HD constexpr Format format_of() {
  if constexpr (std::is_same_v<T, double>) return f64;
  if constexpr (std::is_same_v<T, float>) return f32;
  if constexpr (std::is_same_v<T, Half>) return f16;
  return bf16;
}

// The unsigned integer of the same size.
template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;

template <class T>
ULPLAB_HD double widened(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return x;
  } else {
    return decode(format_of<T>(), x.bits);
  }
}

// Rounded to nearest.
template <class T>
ULPLAB_HD T narrowed(double x) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(x);
  } else {
    return {static_cast<u16>(encode(format_of<T>(), round_to(format_of<T>(), x).value))};
  }
}

}  // namespace ulplab
