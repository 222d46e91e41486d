// The ways to multiply.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "lab/numeric/unit.hpp"

namespace ulplab::matmul {

enum class Method : unsigned char {
  fma,      // Ours, in order of k.
  split,    // The same over slices of k, whose sums are then added in order.
  library,  // cuBLAS.
  model,    // Of an H100's units.
  mma,      // The instructions themselves, in order of k.
  wgmma,
};

inline constexpr size_t split_count = 8;

struct Mode {
  std::string_view name;
  Method method;
  Format input;
  Format result = f32;
  bool fast = false;  // cuBLAS may leave fp8's partial sums in the unit's own precision.

  [[nodiscard]] bool is_instruction() const { return method >= Method::mma; }
  [[nodiscard]] bool gpu_only() const { return method == Method::library || is_instruction(); }
};

// The first two work in f64 if the inputs do.
inline constexpr auto modes = std::to_array<Mode>({
    {"fma", Method::fma, f32},
    {"split-k", Method::split, f32},
    {"cublas-f64", Method::library, f64, f64},
    {"cublas-f32", Method::library, f32},
    {"cublas-tf32", Method::library, tf32},
    {"cublas-f16", Method::library, f16},
    {"cublas-f16-acc16", Method::library, f16, f16},
    {"cublas-bf16", Method::library, bf16},
    {"cublas-e4m3", Method::library, e4m3},
    {"cublas-e4m3-fast", Method::library, e4m3, f32, true},
    {"h100-tf32", Method::model, tf32},
    {"h100-f16", Method::model, f16},
    {"h100-bf16", Method::model, bf16},
    {"h100-e4m3", Method::model, e4m3},
    {"h100-e5m2", Method::model, e5m2},
    {"mma-tf32", Method::mma, tf32},
    {"mma-f16", Method::mma, f16},
    {"mma-bf16", Method::mma, bf16},
    {"mma-e4m3", Method::mma, e4m3},
    {"mma-e5m2", Method::mma, e5m2},
    {"wgmma-tf32", Method::wgmma, tf32},
    {"wgmma-f16", Method::wgmma, f16},
    {"wgmma-bf16", Method::wgmma, bf16},
    {"wgmma-e4m3", Method::wgmma, e4m3},
    {"wgmma-e5m2", Method::wgmma, e5m2},
});

inline Mode working_in(Mode mode, Format stored) {
  if (mode.method <= Method::split && stored == f64) mode.input = mode.result = f64;
  return mode;
}

inline Unit h100_unit(Format input) {
  if (input.bits() == 8) return {input, 32, 13, 13};
  return {input, input == tf32 ? 8 : 16, 25, 23};
}

// Whether h100_unit describes this mode on an H100, where mma.sync takes fp8 by way of f16.
inline bool is_modelled(const Mode& mode) {
  return mode.method == Method::model || mode.method == Method::wgmma ||
         (mode.method == Method::mma && mode.input.bits() > 8);
}

}  // namespace ulplab::matmul
