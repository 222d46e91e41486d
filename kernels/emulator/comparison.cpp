// A comparison holds for some of four outcomes: less, equal, greater and unordered.
#include "kernels/emulator/assembler.hpp"

namespace ulplab::emulator {
namespace {

constexpr std::array<std::string_view, 15> relations{"",    "lt",  "eq",  "le",  "gt",  "ne",  "ge", "num",
                                                     "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};

// A bit for each outcome. Unsigned numbers have other names for the same.
u32 outcomes_of(const Instruction& instruction) {
  for (u32 k = 1; k < relations.size(); ++k) {
    if (instruction.has(relations.at(k))) return k;
  }
  for (const auto& [name, outcomes] : {std::pair("lo", 1U), {"ls", 3U}, {"hi", 4U}, {"hs", 6U}}) {
    if (instruction.has(name)) return outcomes;
  }
  refuse_instruction(instruction.name);
}

template <class T>
Slot compared(Assembler& to, u32 outcomes, Slot a, Slot b) {
  const auto holds = [less = mask_if((outcomes & 1) != 0), equal = mask_if((outcomes & 2) != 0),
                      greater = mask_if((outcomes & 4) != 0),
                      unordered = mask_if((outcomes & 8) != 0)](T x, T y) {
    const u32 below = mask_if(x < y);
    const u32 same = mask_if(x == y);
    const u32 above = mask_if(x > y);
    return (below & less) | (same & equal) | (above & greater) | (~(below | same | above) & unordered);
  };
  return to.apply(holds, {a, b});
}

Slot holds_of(Assembler& to, const Instruction& instruction, int index) {
  const Type type = instruction.type();
  const auto read = [&](size_t k) {
    const Slot whole = to.read(instruction.from.at(k), type.width());
    if (type.kind != 'f') return to.resized(whole, type, std::max(type.bits, 32));
    const Slot value = flushed(to, instruction, to.element(whole, index, type.bits), type.format);
    return type.bits == 16 ? widened(to, value, type.format) : value;
  };
  const std::array x{read(0), read(1)};
  auto* compare = x[0].wide ? compared<u64> : compared<u32>;
  if (type.kind == 's') compare = x[0].wide ? compared<i64> : compared<int>;
  if (type.kind == 'f') compare = x[0].wide ? compared<double> : compared<float>;
  const Slot holds = compare(to, outcomes_of(instruction), x[0], x[1]);
  if (instruction.from.size() == 2) return holds;
  const Slot other = to.read(instruction.from[2], 1);
  if (instruction.has("and")) return to.select(holds, other, holds);
  return instruction.has("or") ? to.select(holds, holds, other)
                               : to.apply([](u32 p, u32 q) { return p ^ q; }, {holds, other});
}

}  // namespace

bool add_comparison(Assembler& to, const Instruction& instruction) {
  if (instruction.operation() != "setp" && instruction.operation() != "set") return false;
  instruction.allow("lt eq le gt ne ge num nan ltu equ leu gtu neu geu lo ls hi hs and or xor ftz");
  const int count = instruction.type().count;
  if (instruction.operation() == "setp") {
    if (std::ssize(instruction.to) != count) return false;
    for (int k = 0; k < count; ++k) to.write(instruction.to[k], holds_of(to, instruction, k), {'p', 1});
    return true;
  }
  // It gives 1 in a format, and all ones in an integer.
  const Type type = instruction.types().at(0);
  const int bits = type.width() / count;
  std::vector<Slot> results(count);
  for (int k = 0; k < count; ++k)
    results[k] =
        to.select(holds_of(to, instruction, k),
                  to.constant(type.kind == 'f' ? encode(type.format, 1) : ~0ULL, bits), to.constant(0, bits));
  to.write(instruction.to.at(0), to.packed(results, bits), type);
  return true;
}

}  // namespace ulplab::emulator
