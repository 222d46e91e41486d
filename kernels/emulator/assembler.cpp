#include "kernels/emulator/assembler.hpp"

#include <algorithm>
#include <set>

namespace ulplab::emulator {
namespace {

template <class Word>
void keep_active(const Batch& batch, void* to, const Step::Rows& from) {
  vectorized([=, count = batch.count, active = batch.active, home = static_cast<Word*>(to),
              value = static_cast<const Word*>(from[0])] {
    for (size_t i = 0; i < count; ++i) {
      const auto mask = as_wide_as<Word>(active[i]);
      home[i] = (value[i] & mask) | (home[i] & ~mask);
    }
  });
}

template <class Word>
void take_either(u64 doubt, const Batch& batch, void* to, const Step::Rows& from) {
  vectorized([&] {
    Word differences = 0;
    for (size_t i = 0; i < batch.count; ++i)
      differences |= (lane<Word>(from[0], i) ^ lane<Word>(from[1], i)) & as_wide_as<Word>(batch.active[i]);
    if (differences != 0) (*batch.met)[doubt] = true;
  });
  std::copy_n(static_cast<const Word*>(from[batch.choices[doubt] > 0 ? 1 : 0]), batch.count,
              static_cast<Word*>(to));
}

u64 low_bits(int bits) { return ~0ULL >> (64 - bits); }

}  // namespace

Assembler::Assembler(const Listing& listing) : listing_(&listing) {
  program_.words = listing.memory.words;
  program_.uses = listing.memory.uses;
  for (const Memory::Use use : program_.uses)
    program_.own_rows.push_back(use == Memory::Use::own ? static_cast<int>(program_.own_count++) : -1);
  program_.doubts = listing.doubts;
  for (const Block& block : listing.blocks) {
    std::set<int> written;
    const auto use = [&](Operand operand) {
      if (operand.is_constant() || written.contains(operand.reg) || homes_.contains(operand.reg)) return;
      const bool wide = listing.widths[operand.reg] > 32;
      homes_[operand.reg] = {home_count_.at(wide ? 1 : 0)++, wide};
    };
    for (const Instruction& instruction : block.code) {
      std::ranges::for_each(instruction.from, use);
      for (const Operand result : instruction.to) written.insert(result.reg);
    }
    use(block.condition);
  }
  program_.rows = home_count_;
  for (const Block& block : listing.blocks) assemble(block);
}

void Assembler::add_steps(const Instruction& instruction) try {
  const auto adds = [&](auto* kind) { return kind(*this, instruction); };
  if (std::ranges::none_of(
          std::array{add_movement, add_conversion, add_comparison, add_unit, add_floating, add_integer},
          adds))
    refuse_instruction(instruction.name);
} catch (const std::out_of_range&) {
  throw NoBits("{} with these operands is not modelled", instruction.name);
}

void Assembler::assemble(const Block& block) {
  program_.blocks.push_back({{}, {}, block.taken, block.otherwise});
  values_.clear();
  made_ = std::max(home_count_[0], home_count_[1]);
  for (const Instruction& instruction : block.code) {
    try {
      add_steps(instruction);
    } catch (const NoBits& reason) {
      // It matters only if it runs, as that of an assertion does not.
      add({[reason](const Batch& /*batch*/, void* /*to*/, const Step::Rows& /*from*/) {
            throw NoBits(reason);
          }},
          false);
      for (const Operand result : instruction.to)
        values_[result.reg] = constant(0, listing_->widths[result.reg]);
    }
  }
  program_.blocks.back().condition = read(block.condition, 1);
  share_rows(program_.blocks.back());
}

// A row serves again once its value has been read for the last time, so that a block stays in the cache.
void Assembler::share_rows(Program::Block& block) {
  const auto is_made = [&](Slot slot) {
    return !slot.constant && slot.row >= home_count_.at(slot.wide ? 1 : 0);
  };
  std::map<Slot, size_t> last_reads;
  for (size_t k = 0; k < block.steps.size(); ++k) {
    last_reads[block.steps[k].to] = k;
    for (const Slot slot : block.steps[k].from) last_reads[slot] = k;
  }
  last_reads[block.condition] = block.steps.size();
  std::map<Slot, Slot> given;
  std::array<std::vector<u32>, 2> spare;
  std::array<u32, 2> used = home_count_;
  for (size_t k = 0; k < block.steps.size(); ++k) {
    Step& step = block.steps[k];
    if (const size_t width = step.to.wide ? 1 : 0; is_made(step.to)) {
      if (spare.at(width).empty()) spare.at(width).push_back(used.at(width)++);
      given[step.to] = {spare.at(width).back(), step.to.wide};
      spare.at(width).pop_back();
      program_.rows.at(width) = std::max(program_.rows.at(width), used.at(width));
    }
    const auto rename = [&](Slot& slot) {
      if (!is_made(slot)) return;
      if (last_reads[slot] == k) spare.at(slot.wide ? 1 : 0).push_back(given.at(slot).row);
      if (last_reads[slot] == k) last_reads[slot] = ~size_t{0};
      slot = given.at(slot);
    };
    std::ranges::for_each(step.from, rename);
    rename(step.to);
  }
  if (is_made(block.condition)) block.condition = given.at(block.condition);
}

Slot Assembler::add(Step step, bool wide) {
  step.to = {made_++, wide};
  return program_.blocks.back().steps.emplace_back(std::move(step)).to;
}

Slot Assembler::constant(u64 value, int bits) {
  value = bits == 1 ? mask_if(value != 0) : value & low_bits(bits);
  const bool wide = bits > 32;
  const size_t size = wide ? program_.wide_constants.size() : program_.narrow_constants.size();
  const auto [found, is_new] =
      constants_.try_emplace({wide, value}, Slot{static_cast<u32>(size / batch_size), wide, true});
  if (is_new && wide) program_.wide_constants.resize(size + batch_size, value);
  if (is_new && !wide) program_.narrow_constants.resize(size + batch_size, static_cast<u32>(value));
  return found->second;
}

Slot Assembler::resized(Slot value, Type type, int bits) {
  const u32 sign = type.kind == 's' && type.bits <= 32 ? 1U << (type.bits - 1) : 0;
  if (bits == type.width()) return value;
  const auto mask = static_cast<u32>(low_bits(bits));
  if (value.wide) return apply([=](u64 x) { return static_cast<u32>(x) & mask; }, {value});
  if (bits == 64) return apply([=](u32 x) { return u64{x ^ sign} - sign; }, {value});
  return apply([=](u32 x) { return ((x ^ sign) - sign) & mask; }, {value});
}

Slot Assembler::read(Operand operand, int bits) {
  if (operand.is_constant()) return constant(operand.value, bits);
  const auto found = values_.find(operand.reg);
  return resized(found != values_.end() ? found->second : homes_.at(operand.reg),
                 {'b', listing_->widths[operand.reg]}, bits);
}

void Assembler::write(Operand operand, Slot value, Type type) {
  value = resized(value, type, listing_->widths.at(operand.reg));
  // Another register's home may be written before the block ends.
  if (!value.constant && value.row < home_count_.at(value.wide ? 1 : 0))
    value = select(constant(1, 1), value, value);
  values_[operand.reg] = value;
  if (const auto home = homes_.find(operand.reg); home != homes_.end())
    program_.blocks.back().steps.push_back(
        {value.wide ? keep_active<u64> : keep_active<u32>, home->second, {value}});
}

Slot Assembler::select(Slot condition, Slot a, Slot b) {
  if (a.wide)
    return apply([](int holds, u64 x, u64 y) { return (x & i64{holds}) | (y & ~i64{holds}); },
                 {condition, a, b});
  return apply([](u32 holds, u32 x, u32 y) { return (x & holds) | (y & ~holds); }, {condition, a, b});
}

Slot Assembler::either(u64 doubt, Slot a, Slot b) {
  return add({std::bind_front(a.wide ? take_either<u64> : take_either<u32>, doubt), {}, {a, b}}, a.wide);
}

Slot Assembler::packed(std::span<const Slot> elements, int bits) {
  if (elements.size() == 1) return elements[0];
  const size_t half = elements.size() / 2;
  const std::vector halves{packed(elements.first(half), bits), packed(elements.subspan(half), bits)};
  const int shift = bits * static_cast<int>(half);
  if (shift == 32) return apply([](u32 low, u32 high) { return low | (u64{high} << 32); }, halves);
  return apply([=](u32 low, u32 high) { return low | (high << shift); }, halves);
}

Slot Assembler::element(Slot value, int index, int bits) {
  const int shift = index * bits;
  if (bits == (value.wide ? 64 : 32)) return value;
  const auto mask = static_cast<u32>(low_bits(bits));
  if (value.wide) return apply([=](u64 x) { return static_cast<u32>(x >> shift) & mask; }, {value});
  return apply([=](u32 x) { return (x >> shift) & mask; }, {value});
}

int Assembler::own_row(u64 address) const {
  return address / 4 < program_.own_rows.size() ? program_.own_rows[address / 4] : -1;
}

Program program_of(const Listing& listing) { return Assembler(listing).take(); }

}  // namespace ulplab::emulator
