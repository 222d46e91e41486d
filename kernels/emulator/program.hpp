// A listing as loops over the threads of a batch, which the host's vector instructions run.
#pragma once

#include <array>
#include <cfenv>
#include <functional>
#include <span>

#include "kernels/emulator/listing.hpp"

namespace ulplab::emulator {

// Threads that run together. A value is a row with a word for each.
inline constexpr size_t batch_size = 256;

// Where a value is: among the rows of 32 or of 64 bits, and among the program's constants or the batch's own.
struct Slot {
  u32 row = 0;
  bool wide = false;
  bool constant = false;

  auto operator<=>(const Slot&) const = default;
};

struct Program;

// What the steps of one run share.
struct Batch {
  const Program* program;
  size_t count;                  // Of its threads.
  const u32* active;             // All ones for those that are in the current block.
  u32* own_words;                // A row for each word of memory that a thread owns.
  std::span<const int> choices;  // For each doubt: whether `either` takes its second value.
  std::vector<bool>* met;        // The doubts whose two values have differed.
};

struct Step {
  using Rows = std::array<const void*, 4>;

  std::function<void(const Batch&, void* to, const Rows& from)> run;
  Slot to;
  std::vector<Slot> from;
  int rounding = FE_TONEAREST;
};

struct Program {
  struct Block {
    std::vector<Step> steps;
    Slot condition;
    int taken;
    int otherwise;
  };

  std::vector<Block> blocks;
  std::array<u32, 2> rows{};  // That a batch needs, of each width.
  std::vector<u32> narrow_constants;
  std::vector<u64> wide_constants;
  std::vector<u32> words;
  std::vector<Memory::Use> uses;
  std::vector<int> own_rows;  // For each word of memory, or -1 if it is not a thread's own.
  size_t own_count = 0;
  std::vector<std::string> doubts;

  // Runs so many threads to their ends. `own_words` has own_count rows.
  void run(size_t count, u32* own_words, std::span<const int> choices, std::vector<bool>& met) const;
};

// The listing must have been simplified. An instruction that is not modelled throws NoBits when it runs.
Program program_of(const Listing& listing);

}  // namespace ulplab::emulator
