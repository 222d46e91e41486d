// Subjects and inputs on which the emulator is held to a GPU's bits.
#pragma once

#include "kernels/math/engine.hpp"

namespace ulplab::bits {

struct Trial {
  std::string name;  // With its format and its flags.
  math::GpuSubject subject;
  std::string group;
  size_t parts = 1;  // Each has a hash.
  std::function<std::vector<Tile>(size_t part)> tiles;
  bool tells_nans_apart = false;
};

inline constexpr u32 tile_size = 1 << 14;

// The special-function unit's instructions, the whole catalogue, and what that leaves out. A part has the
// inputs whose x starts with the same 9 bits, which in f32 and bf16 are one binade.
std::vector<Trial> catalogue_trials();

// Each random expression, plain and under each flag of --compare-flags.
std::vector<Trial> expression_trials(u64 seed, size_t count);

// What a result adds to its part's hash.
ULPLAB_HD u64 hash_term(u64 word, u64 slot, Format format, bool tells_nans_apart) {
  const bool is_any_nan = !tells_nans_apart && (word & (format.sign_mask() - 1)) > format.max_code() + 1;
  return random_bits(is_any_nan ? ~0ULL : word, slot);
}

std::vector<u64> hashes_on_gpu(const Trial& trial, const Gpu& gpu);

}  // namespace ulplab::bits
