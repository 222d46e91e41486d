// Moves, loads and stores. Memory is read and written in words, and the other widths are made of those.
#include <algorithm>

#include "kernels/emulator/assembler.hpp"

namespace ulplab::emulator {
namespace {

constexpr auto hints =
    "param local shared global const volatile nc ca cg cs lu cv wb wt weak relaxed cta gpu sys v2 v4";

// Calls visit(word, begin, end) for runs of threads with one address. A run may have some that are not
// active.
template <class Visit>
void by_word(const Batch& batch, const void* addresses, u64 offset, const Visit& visit) {
  const auto word_at = [&](size_t i) {
    const u64 word = (lane<u64>(addresses, i) + offset) / 4;
    if (word >= batch.program->uses.size() || batch.program->uses[word] == Memory::Use::none)
      throw NoBits("it reaches outside its own variables");
    return word;
  };
  const size_t first = std::find(batch.active, batch.active + batch.count, ~0U) - batch.active;
  u64 differences = 0;
  vectorized([&] {
    for (size_t i = first; i < batch.count; ++i)
      differences |=
          (lane<u64>(addresses, i) ^ lane<u64>(addresses, first)) & as_wide_as<u64>(batch.active[i]);
  });
  if (differences == 0) return visit(word_at(first), first, batch.count);
  for (size_t i = first; i < batch.count; ++i) {
    if (batch.active[i] != 0) visit(word_at(i), i, i + 1);
  }
}

void store_active(const Batch& batch, int row, const void* values, size_t begin, size_t end) {
  if (row < 0) throw NoBits("a store to a global variable is not modelled");
  u32* const own = batch.own_words + (row * batch_size);
  for (size_t i = begin; i < end; ++i)
    own[i] = (lane<u32>(values, i) & batch.active[i]) | (own[i] & ~batch.active[i]);
}

// The words from one address on.
class Place {
 public:
  Place(Assembler& to, const Instruction& instruction)
      : to_(&to),
        base_(instruction.from.at(0)),
        offset_(instruction.from.at(1).value),
        address_(to.read(base_, 64)) {}

  [[nodiscard]] Slot load(u64 byte, int bits) const {
    if (bits == 64) return to_->packed(std::array{load(byte, 32), load(byte + 4, 32)}, 32);
    const Slot word = word_at(offset_ + byte);
    if (bits == 32) return word;
    return to_->apply([mask = (1U << bits) - 1](u32 x, u32 shift) { return (x >> shift) & mask; },
                      {word, shift_at(byte)});
  }

  void store(u64 byte, Slot value, int bits) const {
    if (bits == 64) {
      for (int half = 0; half < 2; ++half) store(byte + (u64{4} * half), to_->element(value, half, 32), 32);
      return;
    }
    if (bits < 32)
      value = to_->apply([mask = (1U << bits) - 1](
                             u32 x, u32 old, u32 shift) { return (old & ~(mask << shift)) | (x << shift); },
                         {value, word_at(offset_ + byte), shift_at(byte)});
    const auto run = [offset = offset_ + byte](const Batch& batch, void* /*unused*/, const Step::Rows& from) {
      by_word(batch, from[0], offset, [&](u64 word, size_t begin, size_t end) {
        store_active(batch, batch.program->own_rows[word], from[1], begin, end);
      });
    };
    to_->add({run, {}, {address_, value}}, false);
  }

 private:
  [[nodiscard]] Slot shift_at(u64 byte) const {
    return to_->apply(
        [offset = offset_ + byte](u64 address) { return static_cast<u32>((address + offset) % 4 * 8); },
        {address_});
  }

  [[nodiscard]] Slot word_at(u64 offset) const {
    const auto run = [=, known = base_.is_constant() ? to_->own_row(base_.value + offset) : -1](
                         const Batch& batch, void* to, const Step::Rows& from) {
      auto* const words = static_cast<u32*>(to);
      if (known >= 0) {
        std::copy_n(batch.own_words + (known * batch_size), batch.count, words);
        return;
      }
      by_word(batch, from[0], offset, [&](u64 word, size_t begin, size_t end) {
        const int row = batch.program->own_rows[word];
        for (size_t i = begin; i < end; ++i)
          words[i] = row < 0 ? batch.program->words[word] : batch.own_words[(row * batch_size) + i];
      });
    };
    return to_->add({run, {}, {address_}}, false);
  }

  Assembler* to_;
  Operand base_;
  u64 offset_;
  Slot address_;
};

void add_move(Assembler& to, const Instruction& instruction) {
  const int width = instruction.type().width();
  const int read = width / static_cast<int>(std::max<size_t>(instruction.from.size(), 1));
  const int written = width / static_cast<int>(std::max<size_t>(instruction.to.size(), 1));
  std::vector<Slot> elements{to.read(instruction.from.at(0), read)};
  for (const Operand operand : std::span(instruction.from).subspan(1))
    elements.push_back(to.read(operand, read));
  const Slot whole = to.packed(elements, read);
  for (int k = 0; const Operand result : instruction.to)
    to.write(result, written == width ? whole : to.element(whole, k++, written), {'b', written});
}

}  // namespace

bool add_movement(Assembler& to, const Instruction& instruction) {
  const std::string_view operation = instruction.operation();
  if (is_one_of(operation, "parted", "rolled")) return true;
  if (!is_one_of(operation, "mov", "cvta", "selp", "either", "ld", "ldu", "st")) return false;
  const Type type = instruction.type();
  const auto read = [&](size_t k) { return to.read(instruction.from.at(k), type.width()); };
  instruction.allow(operation == "cvta" ? "to param local shared global const" : hints);
  if (operation == "selp") {
    to.write(instruction.to.at(0), to.select(to.read(instruction.from.at(2), 1), read(0), read(1)), type);
  } else if (operation == "either") {
    to.write(instruction.to.at(0), to.either(instruction.from.at(2).value, read(0), read(1)), type);
  } else if (operation == "st") {
    const Place place(to, instruction);
    for (size_t k = 2; k < instruction.from.size(); ++k)
      place.store((k - 2) * type.width() / 8, read(k), type.width());
  } else if (operation.starts_with("ld")) {
    const Place place(to, instruction);
    for (size_t k = 0; k < instruction.to.size(); ++k)
      to.write(instruction.to[k], place.load(k * type.width() / 8, type.width()), type);
  } else {
    add_move(to, instruction);
  }
  return true;
}

}  // namespace ulplab::emulator
