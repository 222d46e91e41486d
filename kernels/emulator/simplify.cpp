#include "kernels/emulator/simplify.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "kernels/emulator/program.hpp"

namespace ulplab::emulator {
namespace {

// Calls visit(operand, index) for all that the block reads.
template <class AnyBlock, class Visit>
void for_each_read(AnyBlock& block, const Visit& visit) {
  for (size_t k = 0; k < block.code.size(); ++k) {
    for (auto& operand : block.code[k].from) visit(operand, k);
  }
  visit(block.condition, block.code.size());
}

Instruction move(const Listing& listing, Operand to, Operand from) {
  const int bits = listing.widths[to.reg];
  return {bits == 1 ? "mov.pred" : fmt::format("mov.b{}", bits), {to}, {from}};
}

std::vector<int> reverse_postorder(const std::vector<Block>& blocks) {
  std::vector<int> order;
  std::vector<bool> seen(blocks.size());
  seen[0] = true;
  for (std::vector path{0}; !path.empty();) {
    const Block& block = blocks[path.back()];
    const auto is_new = [&](int next) { return next != Block::end && !seen[next]; };
    if (const int next = is_new(block.taken) ? block.taken : block.otherwise; is_new(next)) {
      seen[path.emplace_back(next)] = true;
    } else {
      order.push_back(path.back());
      path.pop_back();
    }
  }
  std::ranges::reverse(order);
  return order;
}

void join_blocks(std::vector<Block>& blocks) {
  for (Block& block : blocks) {
    if (block.condition.is_constant())
      block.taken = block.otherwise = block.condition.value != 0 ? block.taken : block.otherwise;
    if (block.taken == block.otherwise) block.condition = constant(1);
  }
  std::map<int, int> entries{{0, 1}, {Block::end, 1}};
  const std::vector<int> reached = reverse_postorder(blocks);
  for (const int index : reached) {
    for (const int next : std::set{blocks[index].taken, blocks[index].otherwise}) ++entries[next];
  }
  for (const int index : reached) {
    for (Block& block = blocks[index];
         block.taken == block.otherwise && entries[block.taken] == 1 && block.taken != Block::end;) {
      Block next = std::exchange(blocks[block.taken], {});
      std::ranges::move(next.code, std::back_inserter(block.code));
      next.code = std::move(block.code);
      block = std::move(next);
    }
  }
  std::map<int, int> numbers{{Block::end, Block::end}};
  std::vector<Block> ordered;
  for (const int index : reverse_postorder(blocks)) {
    numbers[index] = static_cast<int>(ordered.size());
    ordered.push_back(std::move(blocks[index]));
  }
  for (Block& block : ordered) {
    block.taken = numbers[block.taken];
    block.otherwise = numbers[block.otherwise];
  }
  blocks = std::move(ordered);
}

// Each write to a register that is not single goes to a new one, and the last is moved back as the block
// ends.
void split_registers(Listing& listing) {
  const Flow flow(listing);
  for (Block& block : listing.blocks) {
    std::map<int, Operand> latest;
    const auto rename = [&](Operand& operand) {
      if (latest.contains(operand.reg)) operand = latest[operand.reg];
    };
    for (Instruction& instruction : block.code) {
      std::ranges::for_each(instruction.from, rename);
      for (Operand& result : instruction.to) {
        if (result.is_constant()) refuse_instruction(instruction.name);
        if (!flow.is_single(result))
          result = latest[result.reg] = listing.new_register(listing.widths[result.reg]);
      }
    }
    rename(block.condition);
    for (const auto& [reg, value] : latest) block.code.push_back(move(listing, {reg}, value));
  }
}

// By running it, so that each instruction has one meaning.
std::optional<std::vector<u64>> evaluated(const Listing& listing, Instruction instruction) {
  Listing alone{.blocks = {Block()}, .memory = instruction.operation() == "ld" ? listing.memory : Memory()};
  const size_t count = instruction.to.size();
  std::vector<Instruction>& code = alone.blocks[0].code;
  const u64 address = alone.memory.allocate(8 * count, true);
  for (Operand& result : instruction.to) {
    result = alone.new_register(listing.widths[result.reg]);
    code.push_back({"st.b64", {}, {constant(address), constant(8 * code.size()), result}});
  }
  code.insert(code.begin(), std::move(instruction));
  try {
    const Program program = program_of(alone);
    std::vector<u32> rows(program.own_count * batch_size);
    std::vector<bool> met(1);
    program.run(1, rows.data(), std::array{0}, met);
    if (met[0]) return std::nullopt;
    std::vector<u64> results(count);
    const u32* const words = &rows[program.own_rows[address / 4] * batch_size];
    for (size_t k = 0; k < count; ++k)
      results[k] = words[2 * k * batch_size] | (u64{words[((2 * k) + 1) * batch_size]} << 32);
    return results;
  } catch (const NoBits&) {
    return std::nullopt;  // It is refused later, unless it is dead.
  }
}

bool is_copy(const Instruction& instruction) {
  return is_one_of(instruction.operation(), "mov", "cvta") && instruction.to.size() == 1 &&
         instruction.from.size() == 1;
}

// What each result is, if it unpacks what was packed in its own block, or packs what was unpacked there.
std::vector<Operand> unpacked(const Listing& listing, const Flow& flow, int block, const Instruction& own) {
  if (own.from.empty() || !flow.is_single(own.from[0]) || flow.sources[own.from[0].reg].block != block)
    return {};
  const Instruction& inner = flow.source_of(listing, own.from[0]);
  if (inner.operation() != "mov" || inner.to.size() + inner.from.size() < 3) return {};
  if (is_one_of(own.name, "cvt.u16.u32", "cvt.u32.u64") && inner.from.size() == 2 &&
      listing.widths[own.to[0].reg] * 2 == inner.type().width() && own.type().width() == inner.type().width())
    return {inner.from[0]};
  const bool undoes = own.operation() == "mov" && own.from == inner.to && own.to.size() == inner.from.size();
  return undoes ? inner.from : std::vector<Operand>();
}

// A copy is followed only to a value of its own block, since in a loop another block's may have moved on.
bool can_follow(const Flow& flow, int block, Operand copy, Operand source) {
  if (source.is_constant() || flow.sources[source.reg].block == block) return true;
  // A register that is written once keeps its value for a copy that only this block reads.
  return flow.is_single(source) &&
         std::ranges::all_of(flow.readers[copy.reg], [&](Site site) { return site.block == block; });
}

void settle_choice(Listing& listing, Instruction& own) {
  if (own.operation() == "selp" && own.from.size() == 3 &&
      (own.from[2].is_constant() || own.from[0] == own.from[1]))
    own = move(listing, own.to.at(0), own.from[own.from[2].value != 0 ? 0 : 1]);
}

// Gives whether it folded anything.
bool propagate(Listing& listing, const Folding& folding) {
  const Flow flow(listing);
  std::map<int, Operand> known;
  bool folded = false;
  const auto replace = [&](Operand& operand, size_t /*index*/ = 0) {
    if (known.contains(operand.reg)) operand = known[operand.reg];
  };
  for (int number = 0; Block& block : listing.blocks) {
    for (Instruction& own : block.code) {
      std::ranges::for_each(own.from, replace);
      settle_choice(listing, own);
      if (!own.is_pure() || !std::ranges::all_of(own.to, std::bind_front(&Flow::is_single, &flow))) continue;
      if (const std::vector<Operand> sources = is_copy(own) ? own.from : unpacked(listing, flow, number, own);
          !sources.empty()) {
        for (size_t k = 0; k < sources.size(); ++k) {
          if (can_follow(flow, number, own.to[k], sources[k])) known[own.to[k].reg] = sources[k];
        }
      } else if (own.operation() != "either" && std::ranges::all_of(own.from, &Operand::is_constant)) {
        const std::optional<Instruction> folds_as = folding(own);
        const auto values = folds_as ? evaluated(listing, *folds_as) : std::nullopt;
        for (size_t k = 0; values && k < values->size(); ++k) known[own.to[k].reg] = constant((*values)[k]);
        folded |= values.has_value();
      }
    }
    ++number;
  }
  for (Block& block : listing.blocks) {
    for_each_read(block, replace);
    folded |= block.condition.is_constant() && block.taken != block.otherwise;
  }
  return folded;
}

void drop_dead_code(Listing& listing) {
  std::vector<bool> live(listing.widths.size());
  const auto is_dead = [&](const Instruction& own) {
    return own.is_pure() && std::ranges::none_of(own.to, [&](Operand result) { return live[result.reg]; });
  };
  for (bool grew = true; std::exchange(grew, false);) {
    const auto keep = [&](Operand operand) {
      if (!operand.is_constant() && !live[operand.reg]) live[operand.reg] = grew = true;
    };
    for (const Block& block : std::views::reverse(listing.blocks)) {
      keep(block.condition);
      for (const Instruction& own : std::views::reverse(block.code)) {
        if (!is_dead(own)) std::ranges::for_each(own.from, keep);
      }
    }
  }
  for (Block& block : listing.blocks) std::erase_if(block.code, is_dead);
}

size_t size_of(const Listing& listing) {
  size_t size = listing.blocks.size();
  for (const Block& block : listing.blocks) size += block.code.size();
  return size;
}

}  // namespace

Flow::Flow(const Listing& listing) : sources(listing.widths.size()), readers(listing.widths.size()) {
  std::vector<int> writes(listing.widths.size());
  for (int number = 0; const Block& block : listing.blocks) {
    for_each_read(block, [&](Operand operand, size_t k) {
      if (!operand.is_constant()) readers[operand.reg].push_back({number, k});
    });
    for (size_t k = 0; k < block.code.size(); ++k) {
      for (const Operand result : block.code[k].to) {
        if (result.is_constant()) continue;
        const bool was_read = std::ranges::any_of(
            readers[result.reg], [&](Site site) { return site.block == number && site.index <= k; });
        sources[result.reg] = ++writes[result.reg] == 1 && !was_read ? Site{number, k} : Site{};
      }
    }
    ++number;
  }
}

void simplify(Listing& listing, const Folding& folding) {
  for (bool changed = true; changed;) {
    const size_t before = size_of(listing);
    join_blocks(listing.blocks);
    split_registers(listing);
    changed = propagate(listing, folding);
    drop_dead_code(listing);
    changed |= size_of(listing) < before;
  }
}

// The way back leads to a mark instead, so nothing reads what that block would pass on.
void drop_single_turn(Listing& listing, const Folding& folding) {
  const Flow flow(listing);
  const auto ends = [&](int next) {
    while (next != Block::end && listing.blocks[next].code.empty() &&
           listing.blocks[next].condition.is_constant() &&
           (listing.blocks[next].taken > next || listing.blocks[next].taken == Block::end))
      next = listing.blocks[next].taken;
    return next == Block::end;
  };
  Listing straight = listing;
  straight.blocks.push_back({{{"again"}}});
  for (int number = 0; number < std::ssize(listing.blocks); ++number) {
    Block& block = straight.blocks[number];
    int& back = ends(block.taken) ? block.otherwise : block.taken;
    if (back == Block::end || back > number || !(ends(block.taken) || ends(block.otherwise))) continue;
    back = static_cast<int>(listing.blocks.size());
    std::erase_if(block.code,
                  [&](const Instruction& own) { return is_copy(own) && !flow.is_single(own.to[0]); });
  }
  simplify(straight, folding);
  const auto turns_again = [](const Block& block) {
    return std::ranges::count(block.code, "again", &Instruction::name) > 0;
  };
  if (std::ranges::none_of(straight.blocks, turns_again)) listing = std::move(straight);
}

}  // namespace ulplab::emulator
