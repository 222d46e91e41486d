// A small piece of arithmetic, as a GPU and as the host would do it, from bit patterns to a bit pattern.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "kernels/device/compiler.hpp"
#include "kernels/device/device.hpp"
#include "ulplab/detail/rounding.hpp"

namespace ulplab::ieee {

// g++ 12 has _Float16 in C++ only for x86. With either type, arithmetic is done in float and rounded again,
// which changes nothing because 24 >= 2 * 11 + 2.
#ifdef __ARM_FP16_FORMAT_IEEE
using HostHalf = __fp16;
#else
using HostHalf = _Float16;
#endif

using Operands = std::array<u64, 3>;

struct Probe {
  // CUDA text in the words x, y and z. F32(x) and its like give a word's value, and bits() a value's word.
  // `global` and `shared` point to a word of each kind of memory.
  std::string cuda;
  std::function<u64(Operands)> host;  // Empty if the host has no such thing.
  Rounding host_rounding = Rounding::nearest_even;
  std::vector<std::string> flags;
};

// A host function of up to three values of type In.
template <class In, class Function>
std::function<u64(Operands)> on_host(Function function) {
  return [function](Operands words) {
    std::array<In, 3> values{};
    for (size_t i = 0; i < 3; ++i) std::memcpy(&values[i], &words[i], sizeof(In));
    const auto result = function(values[0], values[1], values[2]);
    u64 word = 0;
    std::memcpy(&word, &result, sizeof(result));
    return word;
  };
}

std::vector<u64> run(const Probe& probe, std::span<const Operands> cases, const Device& device);

// For how many x below `count`, with y = x + 1, the probe gives 0.
u64 count_zeros(const Probe& probe, u64 count, const Device& device);

// Compiles on all cores, so that those two find the kernels ready.
void precompile(std::span<const Probe> probes, const Device& device);

// Defines run_cases and count_zeros.
gpu::Source source_of(const Probe& probe, int architecture);

std::vector<u64> run_on_gpu(const Probe& probe, std::span<const Operands> cases, const Gpu& gpu);
u64 count_zeros_on_gpu(const Probe& probe, u64 count, const Gpu& gpu);

}  // namespace ulplab::ieee
