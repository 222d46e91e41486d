// Integers and predicates. The common instructions work in their own width, and the rest in 64 or 128 bits.
#include <algorithm>

#include "kernels/emulator/assembler.hpp"

namespace ulplab::emulator {
namespace {

__extension__ using Long = __int128;
__extension__ using UnsignedLong = unsigned __int128;

template <class Word>
std::optional<Slot> common(Assembler& to, std::string_view operation, Type type, const std::vector<Slot>& x) {
  using Signed = std::make_signed_t<Word>;
  constexpr u32 bits = 8 * sizeof(Word);
  const Word sign = type.kind == 's' ? Word{1} << (bits - 1) : 0;
  if (operation == "add") return to.apply([](Word a, Word b) { return a + b; }, x);
  if (operation == "sub") return to.apply([](Word a, Word b) { return a - b; }, x);
  if (operation == "mul") return to.apply([](Word a, Word b) { return a * b; }, x);
  if (operation == "and") return to.apply([](Word a, Word b) { return a & b; }, x);
  if (operation == "or") return to.apply([](Word a, Word b) { return a | b; }, x);
  if (operation == "xor") return to.apply([](Word a, Word b) { return a ^ b; }, x);
  if (operation == "not") return to.apply([](Word a) { return ~a; }, x);
  if (operation == "neg") return to.apply([](Word a) { return -a; }, x);
  if (operation == "abs") return to.apply([=](Word a) { return (a & sign) != 0 ? -a : a; }, x);
  if (operation == "min") return to.apply([=](Word a, Word b) { return (a ^ sign) < (b ^ sign) ? a : b; }, x);
  if (operation == "max") return to.apply([=](Word a, Word b) { return (a ^ sign) < (b ^ sign) ? b : a; }, x);
  // A shift by more than the width is one by the width.
  if (operation == "shl")
    return to.apply([](Word a, u32 n) { return (a << Word{n % bits}) & -Word{n < bits}; }, x);
  if (operation != "shr") return std::nullopt;
  if (type.kind == 's') return to.apply([](Signed a, u32 n) { return a >> Word{smaller(n, bits - 1)}; }, x);
  return to.apply([](Word a, u32 n) { return (a >> Word{n % bits}) & -Word{n < bits}; }, x);
}

// Of operands that have been extended to 64 bits.
using Rare = u64 (*)(Type type, u64 a, u64 b, u64 c, u64 d);

Long value_of(Type type, u64 x) { return type.kind == 's' ? Long{static_cast<i64>(x)} : Long{x}; }

// The bits of a field, as far as it lies in the type.
u64 field_mask(Type type, u64 first, u64 length) {
  const u64 start = std::min<u64>(first % 256, type.bits);
  return static_cast<u64>((UnsignedLong{1} << std::min<u64>(start + (length % 256), type.bits)) -
                          (UnsignedLong{1} << start));
}

u64 extracted(Type type, u64 a, u64 first, u64 length, u64 /*d*/) {
  const u64 start = std::min<u64>(first % 256, type.bits - 1);
  const u64 mask = field_mask(type, first, length) >> start;
  const u64 top = std::min<u64>((first % 256) + (length % 256) - 1, type.bits - 1);
  const bool negative = type.kind == 's' && length % 256 > 0 && ((a >> top) & 1) != 0;
  return ((a >> start) & mask) | (negative ? ~mask : 0);
}

u64 permuted(Type /*type*/, u64 a, u64 b, u64 choices, u64 /*d*/) {
  u64 result = 0;
  for (int k = 0; k < 4; ++k, choices >>= 4) {
    const u64 byte = ((a | (b << 32)) >> (8 * (choices & 7))) & 0xff;
    result |= ((choices & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * k);
  }
  return result;
}

u64 by_table(Type /*type*/, u64 a, u64 b, u64 c, u64 table) {
  u64 result = 0;
  for (int k = 0; k < 8; ++k)
    result |=
        ((k & 4) != 0 ? a : ~a) & ((k & 2) != 0 ? b : ~b) & ((k & 1) != 0 ? c : ~c) & -((table >> k) & 1);
  return result;
}

// A division by zero gives all ones.
constexpr auto rare = std::to_array<std::pair<std::string_view, Rare>>(
    {{"div", [](Type t, u64 a, u64 b, u64,
                u64) { return b == 0 ? ~0ULL : static_cast<u64>(value_of(t, a) / value_of(t, b)); }},
     {"rem", [](Type t, u64 a, u64 b, u64,
                u64) { return b == 0 ? ~0ULL : static_cast<u64>(value_of(t, a) % value_of(t, b)); }},
     {"clz", [](Type t, u64 a, u64, u64, u64) { return static_cast<u64>(t.bits) - std::bit_width(a); }},
     {"popc", [](Type, u64 a, u64, u64, u64) { return static_cast<u64>(std::popcount(a)); }},
     {"bfi",
      [](Type t, u64 a, u64 b, u64 first, u64 length) {
        return (b & ~field_mask(t, first, length)) | ((a << (first % 64)) & field_mask(t, first, length));
      }},
     {"bfe", extracted},
     {"prmt", permuted},
     {"lop3", by_table}});

class Integers {
 public:
  Integers(Assembler& to, const Instruction& instruction)
      : to_(&to),
        instruction_(&instruction),
        type_(instruction.type()),
        bits_(type_.bits == 1 ? 1 : std::max(type_.bits, 32)) {}

  bool add() {
    const std::string_view operation = instruction_->operation();
    if (is_one_of(operation, "add", "addc", "sub", "subc", "mul", "mad", "madc"))
      return arithmetic(operation.substr(0, 3));
    if (operation == "shf") return funnel();
    instruction_->allow("");
    const size_t count = instruction_->from.size();
    if (const auto* const found = std::ranges::find(rare, operation, &decltype(rare)::value_type::first);
        found != rare.end()) {
      // A field's place and length are of 32 bits.
      const size_t numbers = operation.starts_with("bf") ? count - 2 : count;
      std::vector<Slot> x(4, to_->constant(0, 64));
      for (size_t k = 0; k < count; ++k)
        x.at(k) = k < numbers ? read(k, 64) : to_->resized(amount(k), {'u', 32}, 64);
      return give(to_->apply([type = type_, function = found->second](
                                 u64 a, u64 b, u64 c, u64 d) { return function(type, a, b, c, d); },
                             x),
                  is_one_of(operation, "clz", "popc") ? 32 : type_.bits);
    }
    std::vector x{read(0, bits_)};
    if (!is_one_of(operation, "not", "neg", "abs"))
      x.push_back(operation.starts_with("sh") ? amount(1) : read(1, bits_));
    const std::optional<Slot> result = by_name(operation, x);
    return result && give(*result, type_.bits);
  }

 private:
  [[nodiscard]] Slot read(size_t k, int bits) const {
    return to_->resized(to_->read(instruction_->from.at(k), type_.bits), type_, bits);
  }
  [[nodiscard]] Slot amount(size_t k) const { return to_->read(instruction_->from.at(k), 32); }

  [[nodiscard]] std::optional<Slot> by_name(std::string_view operation, const std::vector<Slot>& x) const {
    return x[0].wide ? common<u64>(*to_, operation, type_, x) : common<u32>(*to_, operation, type_, x);
  }

  bool give(Slot value, int bits) {
    if (bits > 1) value = to_->resized(value, {'b', value.wide ? 64 : 32}, bits);
    to_->write(instruction_->to.at(0), value, {'b', bits});
    return true;
  }

  [[nodiscard]] Slot product(int bits) const {
    if (!instruction_->has("hi")) return by_name("mul", {read(0, bits), read(1, bits)}).value();
    const Slot high = to_->apply(
        [type = type_](u64 a, u64 b) {
          return static_cast<u64>((static_cast<UnsignedLong>(value_of(type, a)) * value_of(type, b)) >>
                                  type.bits);
        },
        {read(0, 64), read(1, 64)});
    return to_->resized(high, {'b', 64}, bits);
  }

  bool arithmetic(std::string_view operation) {
    instruction_->allow("cc lo hi wide");
    const int width = instruction_->has("wide") ? 2 * type_.bits : type_.bits;
    const int bits = std::max(width, 32);
    const Slot a = operation[0] == 'm' ? product(bits) : read(0, bits);
    if (operation == "mul") return give(a, width);
    const Slot b =
        to_->resized(to_->read(instruction_->from.at(operation == "mad" ? 2 : 1), width), {'b', width}, bits);
    const std::string_view sum = operation == "sub" ? "sub" : "add";
    Slot total = by_name(sum, {a, b}).value();
    const bool takes_carry = instruction_->operation().ends_with('c');
    if (!takes_carry && !instruction_->has("cc")) return give(total, width);
    const auto wide = [&](Slot x) { return to_->resized(x, {'b', x.wide ? 64 : 32}, 64); };
    const Slot carry = takes_carry ? amount(instruction_->from.size() - 1) : to_->constant(0, 32);
    total = by_name(sum, {total, to_->resized(carry, {'b', 32}, bits)}).value();
    if (instruction_->has("cc")) {
      const auto carried = [subtracts = operation == "sub"](u64 x, u64 y, u32 c, u64 result) {
        return static_cast<u32>(subtracts ? x < y || (x == y && c != 0)
                                          : result < x || (result == x && c != 0));
      };
      to_->write(instruction_->to.at(1), to_->apply(carried, {wide(a), wide(b), carry, wide(total)}),
                 {'b', 32});
    }
    return give(total, width);
  }

  bool funnel() {
    instruction_->allow("l r wrap clamp");
    const auto shifted = [left = instruction_->has("l"), wraps = instruction_->has("wrap")](u32 low, u32 high,
                                                                                            u32 count) {
      const u64 n = wraps ? count % 32 : smaller(count, 32U);
      return static_cast<u32>((low | (u64{high} << 32)) >> (left ? 32 - n : n));
    };
    return give(to_->apply(shifted, {amount(0), amount(1), amount(2)}), 32);
  }

  Assembler* to_;
  const Instruction* instruction_;
  Type type_;
  int bits_;  // In which it works.
};

}  // namespace

bool add_integer(Assembler& to, const Instruction& instruction) {
  return instruction.type().kind != 'f' && Integers(to, instruction).add();
}

}  // namespace ulplab::emulator
