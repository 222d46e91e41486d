// A .npy file does not say whose long double it holds. x86's has 64 significand bits, the first of them
// stored, then 16 of exponent and sign, then padding that may hold anything. Arm's and POWER's end with an
// exponent where x86's has that padding.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "ulplab/detail/portable.hpp"

namespace ulplab::read {

// The 12 or 16 bytes of one value, little-endian.
struct Extended {
  explicit Extended(std::span<const std::byte> bytes) {
    std::memcpy(&significand, bytes.data(), 8);
    std::memcpy(&top, &bytes[8], 2);
    if (bytes.size() == 16) std::memcpy(&last, &bytes[14], 2);
  }

  // As x86's. Its subnormals are refused with the rest, since POWER's values look like them.
  [[nodiscard]] bool valid() const { return (top & 0x7fff) == 0 ? significand == 0 : significand >> 63 != 0; }
  [[nodiscard]] bool ordinary() const { return valid() && from_one(top) <= f64_reach; }

  // Whether the other exponent is an infinity's, or the nearer to that of 1.
  [[nodiscard]] bool likelier_elsewhere() const {
    return (significand == 0 && (last & 0x7fff) == 0x7fff) ||
           from_one(last) <= std::min(f64_reach, from_one(top));
  }

  u64 significand = 0;
  u16 top = 0;
  u16 last = 0;

 private:
  static constexpr int f64_reach = 1074;
  static int from_one(u16 word) { return std::abs((word & 0x7fff) - 16383); }
};

// Whether the first values of an array show it to be x86's, so that no padding needs to be doubted. One of
// Arm's passes for an ordinary one of x86's 3 times in 100, so among a few its own exponent must be unlikely
// too.
inline bool shows_x86(std::span<const std::byte> bytes, size_t width) {
  size_t filled = 0;
  size_t ordinary = 0;
  size_t clear = 0;
  for (; bytes.size() >= width; bytes = bytes.subspan(width)) {
    const Extended value(bytes.first(width));
    filled += static_cast<size_t>(value.significand != 0);
    ordinary += static_cast<size_t>(value.ordinary());
    clear += static_cast<size_t>(value.ordinary() && !value.likelier_elsewhere());
  }
  return 2 * (filled >= 4 ? ordinary : clear) > filled;
}

}  // namespace ulplab::read
