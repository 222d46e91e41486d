// A sum and its rounding error, both exactly (Dekker, 1971).
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// A rounded result and what the rounding left out.
template <class T>
struct Split {
  T value;
  T error;
};

ULPLAB_HD bool is_smaller(double a, double b) { return magnitude(a) < magnitude(b); }
ULPLAB_HD bool is_smaller(float a, float b) {
  return __builtin_bit_cast(u32, a) << 1 < __builtin_bit_cast(u32, b) << 1;
}

// For |a| >= |b|. The sum less a is then exact, and so is what that lacks of b.
template <class T>
ULPLAB_HD Split<T> ordered_two_sum(T a, T b) {
  const T total = a + b;
  return {total, (a - total) + b};
}

// Knuth's form needs no comparison, but can overflow where the sum does not.
template <class T>
ULPLAB_HD Split<T> two_sum(T a, T b) {
  const bool swapped = is_smaller(a, b);
  return ordered_two_sum(swapped ? b : a, swapped ? a : b);
}

}  // namespace ulplab
