// ptxas may unroll a loop that counts, in whole or in part. A product that passes from one turn to the next
// may then meet a sum in some turns and not in others, which is not modelled.
#include <algorithm>
#include <map>
#include <set>

#include "kernels/emulator/ptxas.hpp"
#include "kernels/emulator/simplify.hpp"

namespace ulplab::emulator {
namespace {

// The blocks from its head to the last that leads back there.
struct Loop {
  int first;
  int last;
  bool may_unroll;
};

std::vector<Loop> loops_of(const Listing& listing, const Flow& flow) {
  std::vector<Loop> loops;
  for (int last = 0; last < std::ssize(listing.blocks); ++last) {
    for (const int first : {listing.blocks[last].taken, listing.blocks[last].otherwise}) {
      if (first == Block::end || first > last) continue;
      const auto counts = [&](const Block& block) {
        const auto leaves = [&](int next) { return next == Block::end || next > last; };
        if (!leaves(block.taken) && !leaves(block.otherwise)) return false;
        return !flow.is_single(block.condition) ||
               flow.source_of(listing, block.condition).type().kind != 'f';
      };
      const bool is_rolled = std::ranges::count(listing.blocks[first].code, "rolled", &Instruction::name) > 0;
      loops.push_back({first, last,
                       !is_rolled && std::any_of(&listing.blocks[first], &listing.blocks[last] + 1, counts)});
    }
  }
  return loops;
}

// The registers that one turn of such a loop writes, and the next may read before it writes them itself.
std::set<int> carried_registers(const Listing& listing, const Flow& flow) {
  std::set<int> carried;
  for (const Loop& loop : loops_of(listing, flow)) {
    // At the start of each block, the registers that the turn has surely written.
    std::map<int, std::set<int>> fresh{{loop.first, {}}};
    std::set<int> read;
    std::set<int> written;
    for (int number = loop.first; loop.may_unroll && number <= loop.last; ++number) {
      if (!fresh.contains(number)) continue;
      const Block& block = listing.blocks[number];
      std::set<int> own = fresh[number];
      for (const Instruction& instruction : block.code) {
        for (const Operand operand : instruction.from) {
          if (!own.contains(operand.reg)) read.insert(operand.reg);
        }
        if (instruction.to.size() == 1 && !flow.is_single(instruction.to[0]))
          own.insert(instruction.to[0].reg);
      }
      written.insert(own.begin(), own.end());
      for (const int next : {block.taken, block.otherwise})
        std::erase_if(fresh.try_emplace(next, own).first->second,
                      [&](int reg) { return !own.contains(reg); });
    }
    std::ranges::set_intersection(read, written, std::inserter(carried, carried.end()));
  }
  return carried;
}

}  // namespace

void refuse_unrolled_fusion(const Listing& listing) {
  const Flow flow(listing);
  const std::set<int> carried = carried_registers(listing, flow);
  for (const Block& block : listing.blocks) {
    for (const Instruction& product : block.code) {
      if (carried.empty() || product.operation() != "mul" || !is_loose(product)) continue;
      std::vector holders{product.to[0].reg};
      bool is_summed = false;
      for (size_t k = 0; k < holders.size(); ++k) {
        for (const Site site : flow.readers[holders[k]]) {
          const std::vector<Instruction>& code = listing.blocks[site.block].code;
          if (site.index == code.size()) continue;
          const Instruction& own = code[site.index];
          is_summed |= is_one_of(own.operation(), "add", "sub") && is_loose(own);
          if (is_one_of(own.operation(), "mov", "neg") && own.to.size() == 1 &&
              std::ranges::count(holders, own.to[0].reg) == 0)
            holders.push_back(own.to[0].reg);
        }
      }
      if (is_summed && std::ranges::any_of(holders, [&](int reg) { return carried.contains(reg); }))
        throw NoBits(
            "its bits are open: ptxas may unroll a loop, and then fuse a {} that passes between its turns",
            product.name);
    }
  }
}

}  // namespace ulplab::emulator
