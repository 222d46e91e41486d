// Counter-based random bits: a draw depends on its key and its index, never on the draws before it.
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// Output `index` of the SplitMix64 stream that starts at `key` (Steele, Lea and Flood, 2014).
ULPLAB_HD constexpr u64 random_bits(u64 key, u64 index) {
  u64 z = key + ((index + 1) * 0x9e3779b97f4a7c15ULL);
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

// A multiple of 2^-53 in [0, 1).
ULPLAB_HD constexpr double random_fraction(u64 key, u64 index) {
  return static_cast<double>(random_bits(key, index) >> 11) * 0x1p-53;
}

// Successive draws from one key.
struct Draws {
  u64 key;
  u64 index = 0;

  ULPLAB_HD u64 bits() { return random_bits(key, index++); }
  ULPLAB_HD double fraction() { return random_fraction(key, index++); }
  ULPLAB_HD u64 below(u64 count) { return bits() % count; }
  ULPLAB_HD int within(int low, int high) {
    return low + static_cast<int>(below(static_cast<u64>(high - low) + 1));
  }

  template <class T, unsigned long Count>
  ULPLAB_HD T among(const T (&choices)[Count]) {  // NOLINT(modernize-avoid-c-arrays): a list in braces.
    return choices[below(Count)];
  }
};

}  // namespace ulplab
