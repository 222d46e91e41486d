// cvt. Every format's values are f64's, so a value is widened exactly and then rounded once.
#include <cmath>

#include "kernels/emulator/assembler.hpp"

namespace ulplab::emulator {
namespace {

// A conversion from f64 keeps a NaN's sign and the top of its payload, and the others give the NaN of all
// ones.
Slot narrowed(Assembler& to, const Instruction& instruction, Slot x, Format format, bool from_f64) {
  const Mode mode = mode_of(instruction);
  if (format == f64) return x;
  if (format == f32) {
    const auto rounded = [=](double a) {
      return is_nan(a) && !from_f64 ? 0x7fffffff : std::bit_cast<u32>(static_cast<float>(a));
    };
    const Slot result = to.apply(rounded, {x}, mode.host);
    if (!instruction.has("ftz") || !from_f64) return result;
    const Slot large = to.apply([](double a) { return static_cast<float>(a * 0x1p24); }, {x}, mode.host);
    return flushed_if_tiny(to, result, large);
  }
  const auto rounded = [=, rule = Rule{mode.rounding, instruction.has("satfinite")},
                        relu = instruction.has("relu")](double a) {
    u64 code = format.sign_mask() - 1;
    if (is_nan(a) && from_f64)
      code = encode(format, a) | ((bits_of(a) >> (52 - format.fraction_bits)) & format.fraction_mask());
    if (!is_nan(a)) code = encode(format, round_to(format, relu && is_negative(a) ? 0 : a, rule).value);
    return static_cast<u32>(format == tf32 ? code << 13 : code);
  };
  return to.apply(rounded, {x});
}

Slot made_whole(Assembler& to, const Instruction& instruction, Slot x) {
  return to.apply([](double a) { return std::nearbyint(a); }, {x}, mode_of(instruction).host);
}

// It saturates. A NaN gives 0, or the top bit if either type has 64 bits.
Slot to_integer(Assembler& to, Slot whole, Type type, bool from_f64) {
  const u64 top = 1ULL << (type.bits - 1);
  const u64 of_nan = from_f64 || type.bits == 64 ? top : 0;
  if (type.kind == 's' && type.bits == 32) {
    return to.apply(
        [nan = static_cast<double>(static_cast<int>(of_nan))](double a) {
          return static_cast<int>(is_nan(a) ? nan : smaller(larger(a, -0x1p31), 0x1p31 - 1));
        },
        {whole});
  }
  const u64 least = type.kind == 's' ? -top : 0;
  const auto saturating = [=, low = static_cast<double>(static_cast<i64>(least)),
                           span = 2 * static_cast<double>(top)](double a) {
    if (is_nan(a)) return of_nan;
    if (a <= low || a >= low + span) return a <= low ? least : least + top - 1 + top;
    return a < 0 ? static_cast<u64>(static_cast<i64>(a)) : static_cast<u64>(a);
  };
  return to.resized(to.apply(saturating, {whole}), {'b', 64}, type.bits);
}

Slot from_integer(Assembler& to, const Instruction& instruction, Slot x, Type type, Format format) {
  if (type.kind == 's' && type.bits == 64 && format == f64)
    return to.apply([](i64 a) { return static_cast<double>(a); }, {x}, mode_of(instruction).host);
  if (type.kind == 's' && type.bits == 32)
    return narrowed(to, instruction, to.apply([](int a) { return static_cast<double>(a); }, {x}), format,
                    false);
  const auto rounded = [=, rule = Rule{mode_of(instruction).rounding}](u64 a) {
    const bool negative = type.kind == 's' && a >= sign_bit;
    return a == 0 ? 0 : round_to(format, unrounded(negative, negative ? -a : a, 0), rule).value;
  };
  return narrowed(to, instruction, to.apply(rounded, {to.resized(x, type, 64)}), format, false);
}

Slot converted(Assembler& to, const Instruction& instruction, Slot x, Type from, Type type) {
  if (from.kind != 'f' && type.kind != 'f') {
    instruction.allow("");
    return to.resized(x, from, type.bits);
  }
  if (from.kind != 'f') return from_integer(to, instruction, x, from, type.format);
  if (from.format == bf16 && type.kind == 'f' && type.format == f32 && !instruction.has("ftz"))
    return to.apply([](u32 a) { return a << 16; }, {x});
  // Only f32 is flushed, and not on its way to a narrower format.
  if (from.format == f32 && (type.kind != 'f' || type.bits >= 32)) x = flushed(to, instruction, x, f32);
  Slot value = widened(to, x, from.format);
  if (type.kind != 'f' || instruction.name.find("i.") != std::string::npos)
    value = made_whole(to, instruction, value);
  if (type.kind != 'f') return to_integer(to, value, type, from.format == f64);
  const Slot result = narrowed(to, instruction, value, type.format, from.format == f64);
  return type.format == f32 && from.format == bf16 ? flushed(to, instruction, result, f32) : result;
}

}  // namespace

Slot widened(Assembler& to, Slot value, Format format) {
  if (format == f64) return value;
  if (format == f32) return to.apply([](float a) { return static_cast<double>(a); }, {value});
  const auto decoded = [format](u32 code) {
    const double x = decode(format, code);
    return is_nan(x) ? bits_of(x) | ((code & format.fraction_mask()) << (52 - format.fraction_bits))
                     : bits_of(x);
  };
  return to.apply(decoded, {value});
}

bool add_conversion(Assembler& to, const Instruction& instruction) {
  if (instruction.operation() != "cvt") return false;
  instruction.allow("rn rz rm rp rni rzi rmi rpi ftz sat satfinite relu");
  const Type type = instruction.types().at(0);
  const Type from = instruction.types().at(1);
  std::vector<Slot> results;
  for (int k = 0; k < type.count; ++k) {
    // Of two operands, the first gives the upper half.
    const Slot whole = to.read(instruction.from.at(from.count == 1 ? type.count - 1 - k : 0), from.width());
    const Slot result =
        converted(to, instruction, from.count == 1 ? whole : to.element(whole, k, from.bits), from, type);
    results.push_back(instruction.has("sat") && type.kind == 'f' ? saturated(to, result, type.format)
                                                                 : result);
  }
  to.write(instruction.to.at(0), to.packed(results, type.bits), type);
  return true;
}

}  // namespace ulplab::emulator
