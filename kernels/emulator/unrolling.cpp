// ptxas may unroll a loop that counts, in whole or in part. A product that passes from one turn to the next,
// or past a test of the count, may then meet a sum in some turns and not in others, which is not modelled.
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

  [[nodiscard]] bool unrolls(int block) const { return may_unroll && block >= first && block <= last; }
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
std::set<int> carried_registers(const Listing& listing, const Flow& flow, const std::vector<Loop>& loops) {
  std::set<int> carried;
  for (const Loop& loop : loops) {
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

class Unrolling {
 public:
  Unrolling(const Listing& listing, const std::vector<bool>& varying)
      : listing_(&listing),
        varying_(&varying),
        flow_(listing),
        loops_(loops_of(listing, flow_)),
        carried_(carried_registers(listing, flow_, loops_)) {}

  // Whether a sum reads it, by a way that unrolling may change.
  [[nodiscard]] bool may_change(const Instruction& product, int block) const {
    std::vector holders{product.to[0].reg};
    bool is_summed = false;
    bool changes = false;
    for (size_t k = 0; k < holders.size(); ++k) {
      changes |= carried_.contains(holders[k]);
      for (const Site site : flow_.readers[holders[k]]) {
        const std::vector<Instruction>& code = listing_->blocks[site.block].code;
        if (site.index == code.size()) continue;
        const Instruction& own = code[site.index];
        const bool is_settled =
            own.operation() == "selp" && is_unrolled(site.block) && !varies(own.from.at(2));
        changes |= is_settled || passes_a_test(block, site.block);
        is_summed |= is_one_of(own.operation(), "add", "sub") && is_loose(own);
        if ((is_settled || is_one_of(own.operation(), "mov", "neg")) && own.to.size() == 1 &&
            std::ranges::count(holders, own.to[0].reg) == 0)
          holders.push_back(own.to[0].reg);
      }
    }
    return is_summed && changes;
  }

 private:
  [[nodiscard]] bool varies(Operand operand) const {
    return !operand.is_constant() && (*varying_)[operand.reg];
  }

  [[nodiscard]] bool is_unrolled(int block) const {
    return std::ranges::any_of(loops_, [&](const Loop& loop) { return loop.unrolls(block); });
  }

  // Whether a branch between the two blocks leaves such a loop, or depends on its count alone.
  [[nodiscard]] bool passes_a_test(int from, int to) const {
    for (int number = from; number < to; ++number) {
      const Block& block = listing_->blocks[number];
      const auto tests = [&](const Loop& loop) {
        return loop.unrolls(from) && loop.unrolls(number) && block.taken != block.otherwise &&
               (!varies(block.condition) || !loop.unrolls(block.taken) || !loop.unrolls(block.otherwise));
      };
      if (std::ranges::any_of(loops_, tests)) return true;
    }
    return false;
  }

  const Listing* listing_;
  const std::vector<bool>* varying_;
  Flow flow_;
  std::vector<Loop> loops_;
  std::set<int> carried_;
};

}  // namespace

void refuse_unrolled_fusion(const Listing& listing, const std::vector<bool>& varying) {
  const Unrolling unrolling(listing, varying);
  for (int number = 0; const Block& block : listing.blocks) {
    for (const Instruction& own : block.code) {
      if (own.operation() == "mul" && is_loose(own) && unrolling.may_change(own, number))
        throw NoBits("its bits are open: ptxas may unroll a loop, and then fuse a {} in some of its turns",
                     own.name);
    }
    ++number;
  }
}

}  // namespace ulplab::emulator
