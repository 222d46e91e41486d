// The ways to store a tensor in 8 bits or fewer: an element format, a block that shares a scale, and a rule
// that chooses it. docs/quantize.md gives their sources.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "ulplab/detail/format.hpp"

namespace ulplab::quantize {

enum class Family : unsigned char {
  fp8,    // Its scales are f32.
  mx,     // e8m0.
  nvfp4,  // e4m3, and the tensor has one more in f32.
};

enum class ScaleRule : unsigned char { amax, rceil, floor, ceil, even, torchao };
inline constexpr auto rule_names =
    std::to_array<std::string_view>({"amax", "rceil", "floor", "ceil", "even", "torchao"});

inline constexpr u64 whole = 0;

struct Scheme {
  std::string_view name;
  Family family;
  Format element;
  u64 rows;  // Of a block.
  u64 columns;
  double least = 0;  // A block's largest magnitude counts as at least this.

  [[nodiscard]] constexpr Format scale_format() const {
    if (family == Family::fp8) return f32;
    return family == Family::mx ? e8m0 : e4m3;
  }

  // The usual one first.
  [[nodiscard]] std::span<const ScaleRule> rules() const {
    using enum ScaleRule;
    static constexpr std::array of_fp8{amax, rceil};
    static constexpr std::array of_mx{floor, rceil, ceil, even};
    static constexpr std::array of_nvfp4{amax, torchao};
    if (family == Family::mx) return of_mx;
    return family == Family::fp8 ? of_fp8 : of_nvfp4;
  }
};

inline constexpr double deepseek_least = 1e-4;

inline constexpr auto schemes = std::to_array<Scheme>({
    {"fp8-tensor", Family::fp8, e4m3, whole, whole},
    {"fp8-row", Family::fp8, e4m3, 1, whole},
    {"fp8-1x128", Family::fp8, e4m3, 1, 128, deepseek_least},
    {"fp8-128x128", Family::fp8, e4m3, 128, 128, deepseek_least},
    {"mxfp8", Family::mx, e4m3, 1, 32},
    {"mxfp8-e5m2", Family::mx, e5m2, 1, 32},
    {"mxfp6", Family::mx, e2m3, 1, 32},
    {"mxfp6-e3m2", Family::mx, e3m2, 1, 32},
    {"mxfp4", Family::mx, e2m1, 1, 32},
    {"nvfp4", Family::nvfp4, e2m1, 1, 16},
});

inline std::string_view rule_name(ScaleRule rule) { return rule_names.at(static_cast<size_t>(rule)); }

}  // namespace ulplab::quantize
