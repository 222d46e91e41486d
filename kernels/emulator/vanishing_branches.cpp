// A branch or a choice keeps a product from a sum, and ptxas may do away with it: by unrolling a loop that
// counts, in whole or in part, or by knowing how a test comes out. What it then fuses is not modelled.
#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "kernels/emulator/known_ranges.hpp"
#include "kernels/emulator/ptxas.hpp"
#include "kernels/emulator/simplify.hpp"

namespace ulplab::emulator {
namespace {

// The blocks from its head to the last that leads back there.
struct Loop {
  int first;
  int last;
  bool may_unroll;
  bool may_vanish;  // Its count may be known.

  [[nodiscard]] bool holds(int block) const { return block >= first && block <= last; }
};

bool varies(Operand operand, const std::vector<bool>& varying) {
  return !operand.is_constant() && varying[operand.reg];
}

bool is_known_test(const Listing& listing, const Flow& flow, Operand predicate) {
  return may_be_known_test(
      predicate, [&](Operand own) { return flow.is_single(own) ? &flow.source_of(listing, own) : nullptr; });
}

std::vector<Loop> loops_of(const Listing& listing, const Flow& flow, const std::vector<bool>& varying) {
  std::vector<Loop> loops;
  for (int last = 0; last < std::ssize(listing.blocks); ++last) {
    for (const int first : {listing.blocks[last].taken, listing.blocks[last].otherwise}) {
      if (first == Block::end || first > last) continue;
      Loop& loop = loops.emplace_back(Loop{first, last, false, false});
      if (std::ranges::count(listing.blocks[first].code, "rolled", &Instruction::name) > 0) continue;
      for (const Block& block : std::span(listing.blocks).subspan(first, last - first + 1)) {
        const auto leaves = [&](int next) { return next == Block::end || next > last; };
        if (!leaves(block.taken) && !leaves(block.otherwise)) continue;
        loop.may_vanish |= !varies(block.condition, varying) || is_known_test(listing, flow, block.condition);
        loop.may_unroll |= loop.may_vanish || !flow.is_single(block.condition) ||
                           flow.source_of(listing, block.condition).type().kind != 'f';
      }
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

class Obstacles {
 public:
  Obstacles(const Listing& listing, const std::vector<bool>& varying)
      : listing_(&listing),
        varying_(&varying),
        flow_(listing),
        loops_(loops_of(listing, flow_, varying)),
        carried_(carried_registers(listing, flow_, loops_)) {}

  // What ptxas may do that changes whether a sum takes this product, or null.
  [[nodiscard]] const char* doubt_of(const Instruction& product, int block) const {
    std::vector holders{product.to[0].reg};
    bool is_summed = false;
    bool by_unrolling = false;
    bool by_knowing = false;
    // One with a constant factor is fused across any branch.
    const bool is_held_back = std::ranges::none_of(product.from, &Operand::is_constant);
    for (size_t k = 0; k < holders.size(); ++k) {
      by_unrolling |= carried_.contains(holders[k]);
      for (const Site site : flow_.readers[holders[k]]) {
        const std::vector<Instruction>& code = listing_->blocks[site.block].code;
        if (site.index == code.size()) continue;
        const Instruction& own = code[site.index];
        const bool is_choice = own.operation() == "selp";
        const bool is_counted =
            is_choice && unrolled_around(site.block) != nullptr && !varies(own.from.at(2), *varying_);
        const bool is_known = is_choice && is_known_test(*listing_, flow_, own.from.at(2));
        by_unrolling |= is_counted || passes_a_count(block, site.block) ||
                        (is_held_back && passes_a_loop(block, site.block));
        by_knowing |= is_known || passes_a_known_test(block, site.block);
        is_summed |= is_one_of(own.operation(), "add", "sub") && is_loose(own);
        if ((is_counted || is_known || is_one_of(own.operation(), "mov", "neg")) && own.to.size() == 1 &&
            std::ranges::count(holders, own.to[0].reg) == 0)
          holders.push_back(own.to[0].reg);
      }
    }
    if (!is_summed || !(by_unrolling || by_knowing)) return nullptr;
    return by_unrolling ? "unroll a loop" : "know how a comparison comes out";
  }

 private:
  // The innermost loop that holds the block, if ptxas may unroll it.
  [[nodiscard]] const Loop* unrolled_around(int block) const {
    const Loop* inner = nullptr;
    for (const Loop& loop : loops_) {
      if (loop.holds(block) && (inner == nullptr || loop.first >= inner->first)) inner = &loop;
    }
    return inner != nullptr && inner->may_unroll ? inner : nullptr;
  }

  // Each of these is about the way from one block to a later one.
  [[nodiscard]] bool passes_a_known_test(int from, int to) const {
    return to > from && std::any_of(&listing_->blocks[from], &listing_->blocks[to], [&](const Block& block) {
             return is_known_test(*listing_, flow_, block.condition);
           });
  }

  // A branch that leaves such a loop, or that depends on its count alone.
  [[nodiscard]] bool passes_a_count(int from, int to) const {
    for (int number = from; number < to; ++number) {
      const Block& block = listing_->blocks[number];
      const Loop* const loop = unrolled_around(number);
      if (loop != nullptr && loop->holds(from) && block.taken != block.otherwise &&
          (!varies(block.condition, *varying_) || !loop->holds(block.taken) || !loop->holds(block.otherwise)))
        return true;
    }
    return false;
  }

  // Into or past a loop of which nothing may be left.
  [[nodiscard]] bool passes_a_loop(int from, int to) const {
    return std::ranges::any_of(
        loops_, [&](const Loop& loop) { return loop.may_vanish && from < loop.first && loop.first <= to; });
  }

  const Listing* listing_;
  const std::vector<bool>* varying_;
  Flow flow_;
  std::vector<Loop> loops_;
  std::set<int> carried_;
};

}  // namespace

void refuse_doubtful_fusion(const Listing& listing, const std::vector<bool>& varying) {
  const Obstacles obstacles(listing, varying);
  for (int number = 0; const Block& block : listing.blocks) {
    for (const Instruction& own : block.code) {
      if (own.operation() != "mul" || !is_loose(own)) continue;
      if (const char* const doubt = obstacles.doubt_of(own, number))
        throw NoBits("its bits are open: ptxas may {}, and then fuse a {} with a sum", doubt, own.name);
    }
    ++number;
  }
}

}  // namespace ulplab::emulator
