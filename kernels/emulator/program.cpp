#include "kernels/emulator/program.hpp"

#include <algorithm>

#include "lab/interruption.hpp"
#include "lab/vectors.hpp"

namespace ulplab::emulator {

// Threads that have parted wait for each other: the first block that any of them is at runs next, for all
// that are there. The blocks are in reverse postorder, so a join comes after all its branches.
void Program::run(size_t count, u32* own_words, std::span<const int> choices, std::vector<bool>& met) const {
  constexpr u64 most_blocks = 1 << 24;
  thread_local std::vector<u32> narrow;
  thread_local std::vector<u64> wide;
  narrow.resize(std::max(narrow.size(), rows[0] * batch_size));
  wide.resize(std::max(wide.size(), rows[1] * batch_size));
  const auto own_row = [narrow_rows = narrow.data(), wide_rows = wide.data()](Slot slot) {
    const size_t first = slot.row * batch_size;
    return slot.wide ? static_cast<void*>(wide_rows + first) : narrow_rows + first;
  };
  const auto row = [&](Slot slot) -> const void* {
    if (!slot.constant) return own_row(slot);
    const size_t first = slot.row * batch_size;
    return slot.wide ? static_cast<const void*>(&wide_constants[first]) : &narrow_constants[first];
  };
  std::array<u32, batch_size> next{};
  std::array<u32, batch_size> active{};
  active.fill(~0U);
  const Batch batch{this, count, active.data(), own_words, choices, &met};
  u64 visits = 0;
  for (u32 at = 0; at < blocks.size();) {
    if (++visits > most_blocks) throw NoBits("it has not ended after 2^24 branches");
    if (visits % 4096 == 0) allow_interruption();
    const Block& block = blocks[at];
    for (const Step& step : block.steps) {
      Step::Rows from{};
      std::ranges::transform(step.from, from.begin(), row);
      if (step.rounding != FE_TONEAREST) std::fesetround(step.rounding);
      step.run(batch, own_row(step.to), from);
      if (step.rounding != FE_TONEAREST) std::fesetround(FE_TONEAREST);
    }
    vectorized([&, holds = static_cast<const u32*>(row(block.condition)),
                taken = static_cast<u32>(block.taken), otherwise = static_cast<u32>(block.otherwise)] {
      u32 first = ~0U;
      for (size_t i = 0; i < count; ++i) {
        next[i] = (next[i] & ~active[i]) | (((taken & holds[i]) | (otherwise & ~holds[i])) & active[i]);
        first = std::min(first, next[i]);
      }
      for (size_t i = 0; i < count; ++i) active[i] = next[i] == first ? ~0U : 0;
      at = first;
    });
  }
}

}  // namespace ulplab::emulator
