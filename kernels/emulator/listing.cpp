#include "kernels/emulator/listing.hpp"

#include <algorithm>
#include <cstring>

#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::emulator {

void refuse_instruction(std::string_view name) { throw NoBits("{} is not modelled", printable(name)); }

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred") return Type{'p', 1};
  const int count = name.ends_with("x2") ? 2 : 1;
  if (count == 2) name.remove_suffix(2);
  for (const auto& [own, format] : formats) {
    if (name == own) return Type{'f', format == tf32 ? 32 : format.bits(), count, format};
  }
  for (const auto& [digits, bits] : {std::pair("8", 8), {"16", 16}, {"32", 32}, {"64", 64}}) {
    if (count == 1 && !name.empty() && is_one_of(name[0], 'b', 'u', 's') && name.substr(1) == digits)
      return Type{name[0], bits};
  }
  return std::nullopt;
}

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::count(split(name, '.'), modifier) > 0;
}

std::vector<Type> Instruction::types() const {
  std::vector<Type> found;
  for (const std::string_view part : split(name, '.')) {
    if (const std::optional<Type> own = type_named(part)) found.push_back(*own);
  }
  return found;
}

Type Instruction::type() const {
  const std::vector<Type> all = types();
  if (all.empty()) refuse_instruction(name);
  return all.back();
}

void Instruction::allow(std::string_view modifiers) const {
  const std::vector<std::string_view> known = split(modifiers, ' ');
  const std::vector<std::string_view> parts = split(name, '.');
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (!type_named(part) && std::ranges::count(known, part) == 0) refuse_instruction(name);
  }
}

bool Instruction::is_pure() const { return !to.empty() && operation() != "atom"; }

u64 Memory::allocate(size_t bytes, bool is_own) {
  // Every thread of a batch has a copy, on every core.
  constexpr size_t most_own = 1 << 16;
  constexpr size_t most = 1 << 26;
  if (bytes > (is_own ? most_own : most) || words.size() > most / 4)
    throw NoBits("a variable of {} is more than is emulated", counted(bytes, "byte"));
  constexpr u64 gap = 256;
  const u64 address = (4 * words.size() / gap * gap) + (2 * gap);
  words.resize((address + bytes + 3) / 4);
  uses.resize(address / 4);
  uses.resize(words.size(), is_own ? Use::own : Use::read_only);
  return address;
}

void Memory::store(u64 address, u64 value, size_t bytes) {
  if (address + bytes > 4 * words.size()) throw NoBits("a variable has more values than room");
  std::memcpy(reinterpret_cast<std::byte*>(words.data()) + address, &value, bytes);
}

}  // namespace ulplab::emulator
