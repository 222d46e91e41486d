// Rewrites that change no result, and what they leave known of each register.
#pragma once

#include <functional>

#include "kernels/emulator/listing.hpp"

namespace ulplab::emulator {

// Given an instruction whose operands are all constants: the one to evaluate in its place, if any.
using Folding = std::function<std::optional<Instruction>(const Instruction&)>;

// Folds constants and branches, joins blocks and puts them in reverse postorder, and drops copies and dead
// code. A register is then written once, or else only by moves at the ends of blocks.
void simplify(Listing& listing, const Folding& folding);

// Drops a loop that ends a simplified listing, if folding shows that its first turn is its last.
void drop_single_turn(Listing& listing, const Folding& folding);

struct Site {
  int block = -1;
  size_t index = 0;  // A block's condition comes after its code.
};

struct Flow {
  explicit Flow(const Listing& listing);

  // Whether it is written once, and not read before that in the same block.
  [[nodiscard]] bool is_single(Operand operand) const {
    return !operand.is_constant() && sources[operand.reg].block >= 0;
  }

  // Of one of those.
  [[nodiscard]] const Instruction& source_of(const Listing& listing, Operand operand) const {
    return listing.blocks[sources[operand.reg].block].code[sources[operand.reg].index];
  }

  std::vector<Site> sources;  // Of those.
  std::vector<std::vector<Site>> readers;
};

}  // namespace ulplab::emulator
