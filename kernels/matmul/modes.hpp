// The ways to multiply.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "kernels/matmul/cards.hpp"

namespace ulplab::matmul {

enum class Method : unsigned char {
  fma,      // Ours, in order of k.
  split,    // The same over slices of k, whose sums are then added in order.
  library,  // cuBLAS.
  model,    // Of a card's unit.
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
  Card card = h100;   // Of a model.
  bool usual = true;  // It runs without being named.

  [[nodiscard]] constexpr Unit unit() const { return unit_of(card, input, result); }
  [[nodiscard]] bool is_instruction() const { return method >= Method::mma; }
  [[nodiscard]] bool gpu_only() const { return method == Method::library || is_instruction(); }
};

constexpr Mode named_model(std::string_view name, const Card& card, Format input, Format result = f32) {
  return {name, Method::model, input, result, false, card, false};
}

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
    named_model("h100-f16-acc16", h100, f16, f16),
    named_model("h100-mma-e4m3", by_route(h100, Fp8::widened), e4m3),
    named_model("h100-mma-e5m2", by_route(h100, Fp8::widened), e5m2),
    named_model("v100-f16", v100, f16),
    named_model("v100-f16-acc16", v100, f16, f16),
    named_model("a100-tf32", a100, tf32),
    named_model("a100-f16", a100, f16),
    named_model("a100-bf16", a100, bf16),
    named_model("a100-f16-acc16", a100, f16, f16),
    named_model("ada-tf32", ada, tf32),
    named_model("ada-f16", ada, f16),
    named_model("ada-bf16", ada, bf16),
    named_model("ada-e4m3", ada, e4m3),
    named_model("ada-e5m2", ada, e5m2),
    named_model("ada-f16-acc16", ada, f16, f16),
    named_model("b200-tf32", b200, tf32),
    named_model("b200-f16", b200, f16),
    named_model("b200-bf16", b200, bf16),
    named_model("b200-e4m3", b200, e4m3),
    named_model("b200-e5m2", b200, e5m2),
    named_model("b200-f16-acc16", b200, f16, f16),
    named_model("b200-tcgen05-e4m3", by_route(b200, Fp8::whole), e4m3),
    named_model("b200-tcgen05-e5m2", by_route(b200, Fp8::whole), e5m2),
});

inline Mode working_in(Mode mode, Format stored) {
  if (mode.method <= Method::split && stored == f64) mode.input = mode.result = f64;
  return mode;
}

// Whether its unit is what this mode must be on an H100. There it is the compiler that takes mma.sync's FP8
// by way of f16, and another release of it need not.
inline bool is_modelled(const Mode& mode) {
  return mode.method == Method::model || mode.method == Method::wgmma ||
         (mode.method == Method::mma && mode.input.bits() > 8);
}

}  // namespace ulplab::matmul
