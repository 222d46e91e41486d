// IEEE 754's arithmetic as a GPU has it. Below f64 every NaN that it makes is the positive one of all ones.
#include <cmath>

#include "kernels/emulator/assembler.hpp"
#include "lab/numeric/two_sum.hpp"

namespace ulplab::emulator {
namespace {

constexpr u64 quiet_bit = 1ULL << 51;

using emulator::word_of;
ULPLAB_HD double word_of(double x) { return x; }

// The host's own instructions, in its rounding mode.
template <class T>
std::optional<Slot> native(Assembler& to, std::string_view operation, const std::vector<Slot>& x, int mode) {
  if (operation == "add") return to.apply([](T a, T b) { return word_of(a + b); }, {x.at(0), x.at(1)}, mode);
  if (operation == "sub") return to.apply([](T a, T b) { return word_of(a - b); }, {x.at(0), x.at(1)}, mode);
  if (operation == "mul") return to.apply([](T a, T b) { return word_of(a * b); }, {x.at(0), x.at(1)}, mode);
  if (operation == "div") return to.apply([](T a, T b) { return word_of(a / b); }, {x.at(0), x.at(1)}, mode);
  if (operation == "sqrt") return to.apply([](T a) { return word_of(std::sqrt(a)); }, {x.at(0)}, mode);
  if (operation != "fma") return std::nullopt;
  return to.apply([](T a, T b, T c) { return word_of(std::fma(a, b, c)); }, {x.at(0), x.at(1), x.at(2)},
                  mode);
}

// f64 passes on an operand that is a NaN, and otherwise makes a negative one. Of two it takes the second, in
// whatever order ptxas has put them.
void mend_nans(const Batch& batch, void* to, const Step::Rows& from) {
  auto* const results = static_cast<u64*>(to);
  u64 any = 0;
  vectorized([&] {
    for (size_t i = 0; i < batch.count; ++i)
      any |= static_cast<u64>(is_nan(double_of(results[i] = lane<u64>(from[0], i))));
  });
  for (size_t i = 0; any != 0 && i < batch.count; ++i) {
    if (batch.active[i] == 0 || !is_nan(double_of(results[i]))) continue;
    std::array<std::optional<u64>, 2> by_sign;
    for (size_t k = 1; k < from.size() && from.at(k) != nullptr; ++k) {
      if (const u64 x = lane<u64>(from.at(k), i); is_nan(double_of(x))) by_sign.at(x >> 63) = x;
    }
    if (by_sign[0] && by_sign[1]) (*batch.met)[Listing::sign_of_nan] = true;
    if (batch.choices[Listing::sign_of_nan] > 0) std::swap(by_sign[0], by_sign[1]);
    results[i] = by_sign[0].value_or(by_sign[1].value_or(sign_bit | infinity_bits)) | quiet_bit;
  }
}

Slot with_nans(Assembler& to, Slot result, std::vector<Slot> operands) {
  operands.insert(operands.begin(), result);
  return to.add({mend_nans, {}, std::move(operands)}, true);
}

Slot flushed_result(Assembler& to, std::string_view operation, std::vector<Slot> x, Slot result, int mode) {
  if (operation == "sqrt") return result;
  const auto enlarged = [&](Slot value) {
    return native<float>(to, "mul", {value, to.constant(0x4b800000, 32)}, FE_TONEAREST).value();
  };
  x[0] = enlarged(x[0]);
  if (operation != "mul" && operation != "div") x.back() = enlarged(x.back());
  return flushed_if_tiny(to, result, native<float>(to, operation, x, mode).value());
}

// In 16 bits each is a b + c. The product is exact in f64, and the sum's error decides a tie.
Slot narrow_arithmetic(Assembler& to, std::string_view operation, Format format, std::vector<Slot> x) {
  for (Slot& value : x) value = widened(to, value, format);
  if (operation == "mul") x.push_back(to.constant(sign_bit, 64));
  if (operation == "add" || operation == "sub")
    x = {to.constant(bits_of(operation == "add" ? 1 : -1), 64), x.at(1), x[0]};
  const auto fused = [format](double a, double b, double c) {
    const auto [sum, error] = two_sum(a * b, c);
    if (is_nan(sum)) return 0x7fffU;
    return static_cast<u32>(encode(
        format, sum == 0 || !is_finite(sum) ? sum : round_to(format, unrounded(sum, sign_of(error))).value));
  };
  return to.apply(fused, {x.at(0), x.at(1), x.at(2)});
}

// These need only the order of the bit patterns. Beside a number a NaN is ignored, unless it `spreads`.
template <class Word>
Slot extreme(Assembler& to, Format format, bool is_max, bool spreads, const std::vector<Slot>& x) {
  const auto sign = static_cast<Word>(format.sign_mask());
  const auto most = static_cast<Word>(format.max_code() + 1);
  const auto chosen = [=](Word a, Word b) {
    const auto rank = [=](Word word) { return (word & sign) != 0 ? ~word & (sign - 1) : word | sign; };
    const bool a_is_nan = (a & (sign - 1)) > most;
    const bool b_is_nan = (b & (sign - 1)) > most;
    const Word number = b_is_nan || (!a_is_nan && (rank(a) > rank(b)) == is_max) ? a : b;
    return (a_is_nan && b_is_nan) || (spreads && (a_is_nan || b_is_nan)) ? sign - 1 : number;
  };
  return to.apply(chosen, {x.at(0), x.at(1)});
}

// As an instruction of its own it treats a NaN as arithmetic does, but ptxas may only change the bit.
template <class Word>
Slot with_sign_changed(Assembler& to, Format format, bool negates, Slot x) {
  const auto sign = static_cast<Word>(format.sign_mask());
  const auto most = static_cast<Word>(format.max_code() + 1);
  const Slot changed = to.apply([=](Word a) { return negates ? a ^ sign : a & ~sign; }, {x});
  const auto computed = [=](Word a, Word number) {
    const Word nan = sizeof(Word) == 8 ? a | static_cast<Word>(quiet_bit) : sign - 1;
    return (a & (sign - 1)) > most ? nan : number;
  };
  return to.either(Listing::sign_of_nan, to.apply(computed, {x, changed}), changed);
}

template <class Word>
std::optional<Slot> exact(Assembler& to, const Instruction& instruction, Format format,
                          const std::vector<Slot>& x) {
  const std::string_view operation = instruction.operation();
  if (operation == "neg" || operation == "abs")
    return with_sign_changed<Word>(to, format, operation == "neg", x.at(0));
  if (operation == "copysign")
    return to.apply(
        [sign = static_cast<Word>(format.sign_mask())](Word a, Word b) { return (a & sign) | (b & ~sign); },
        {x.at(0), x.at(1)});
  if ((operation != "min" && operation != "max") || x.size() > 2) return std::nullopt;
  const Slot chosen = extreme<Word>(to, format, operation == "max", instruction.has("NaN"), x);
  return format == f64 ? with_nans(to, chosen, x) : chosen;
}

std::optional<Slot> result_of(Assembler& to, const Instruction& instruction, Format format,
                              std::vector<Slot> x) {
  if (const auto found =
          format == f64 ? exact<u64>(to, instruction, format, x) : exact<u32>(to, instruction, format, x))
    return found;
  std::string_view operation = instruction.operation() == "mad" ? "fma" : instruction.operation();
  const int mode = mode_of(instruction).host;
  // ptxas refuses these without a rounding.
  if (!is_one_of(operation, "add", "sub", "mul") && mode == FE_TONEAREST && !instruction.has("rn"))
    return std::nullopt;
  if (format.bits() == 16) {
    if (!is_one_of(operation, "add", "sub", "mul", "fma") || mode != FE_TONEAREST || instruction.has("ftz"))
      return std::nullopt;
    const Slot result = narrow_arithmetic(to, operation, format, x);
    return instruction.has("relu") ? extreme<u32>(to, format, true, true, {result, to.constant(0, 16)})
                                   : result;
  }
  if (operation == "rcp") {
    operation = "div";
    x.insert(x.begin(), to.constant(encode(format, 1), format.bits()));
  }
  const std::optional<Slot> result =
      format == f64 ? native<double>(to, operation, x, mode) : native<float>(to, operation, x, mode);
  if (result && format == f64) return with_nans(to, *result, x);
  return result && instruction.has("ftz") ? flushed_result(to, operation, x, *result, mode) : result;
}

}  // namespace

Mode mode_of(const Instruction& instruction) {
  if (instruction.has("rz") || instruction.has("rzi")) return {FE_TOWARDZERO, Rounding::toward_zero};
  if (instruction.has("rp") || instruction.has("rpi")) return {FE_UPWARD, Rounding::up};
  if (instruction.has("rm") || instruction.has("rmi")) return {FE_DOWNWARD, Rounding::down};
  return {FE_TONEAREST, Rounding::nearest_even};
}

Slot flushed(Assembler& to, const Instruction& instruction, Slot value, Format format) {
  if (!instruction.has("ftz") || format == f64) return value;
  const auto sign = static_cast<u32>(format.sign_mask());
  const auto exponent = static_cast<u32>(format.max_code() + 1);
  return to.apply([=](u32 x) { return (x & exponent) == 0 ? x & sign : x; }, {value});
}

Slot flushed_if_tiny(Assembler& to, Slot result, Slot large) {
  return to.apply([](u32 word, float a) { return std::abs(a) < 0x1p-102F ? word & 0x80000000 : word; },
                  {result, large});
}

// The bit patterns of positive numbers ascend, and those of negative ones and of NaNs come after them.
Slot saturated(Assembler& to, Slot value, Format format) {
  const u64 one = encode(format, 1);
  const u64 most = format.max_code() + 1;
  const Slot wide = to.apply([=](u64 x) { return x > most ? 0 : smaller(x, one); },
                             {to.resized(value, {'b', format.bits()}, 64)});
  return to.resized(wide, {'b', 64}, format.bits());
}

bool add_floating(Assembler& to, const Instruction& instruction) {
  const Type type = instruction.type();
  if (type.kind != 'f' || type.bits < 16 || instruction.to.size() != 1 || instruction.from.size() > 3)
    return false;
  instruction.allow("rn rz rm rp ftz sat relu NaN");
  std::vector<Slot> results;
  for (int k = 0; k < type.count; ++k) {
    std::vector<Slot> x;
    x.reserve(instruction.from.size());
    for (const Operand operand : instruction.from)
      x.push_back(
          flushed(to, instruction, to.element(to.read(operand, type.width()), k, type.bits), type.format));
    const std::optional<Slot> result = result_of(to, instruction, type.format, x);
    if (!result) return false;
    results.push_back(instruction.has("sat") ? saturated(to, *result, type.format) : *result);
  }
  to.write(instruction.to[0], to.packed(results, type.bits), type);
  return true;
}

}  // namespace ulplab::emulator
