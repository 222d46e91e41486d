// The unit's instructions. Each format takes the same sum, and truncates it.
#include "kernels/emulator/sfu.hpp"

#include <algorithm>

#include "kernels/emulator/assembler.hpp"

namespace ulplab::emulator {
namespace {

using Unit = double (*)(double, const int*);

template <Unit Function>
Slot sum_of(Assembler& to, Slot x) {
  const auto sum = [square = sfu::squares()](double a) {
    const double of_number = Function(a, square);
    return is_nan(a) ? a : of_number;
  };
  return to.apply(sum, {x});
}

// As ptxas computes a constant: in f64, and rounded to nearest.
struct Folded {
  std::string_view name;
  double (*function)(double);
};
constexpr auto folded_units = std::to_array<Folded>({{"rcp", [](double x) { return 1 / x; }},
                                                     {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
                                                     {"sqrt", [](double x) { return std::sqrt(x); }},
                                                     {"lg2", [](double x) { return std::log2(x); }},
                                                     {"ex2", [](double x) { return std::exp2(x); }},
                                                     {"sin", [](double x) { return std::sin(x); }},
                                                     {"cos", [](double x) { return std::cos(x); }}});

void add_folded(Assembler& to, const Instruction& instruction) {
  const auto* const folded = std::ranges::find(folded_units, instruction.operation(), &Folded::name);
  if (folded == folded_units.end()) refuse_instruction(instruction.name);
  const auto rounded = [function = folded->function](float a) {
    return word_of(static_cast<float>(function(a)));
  };
  const Slot x = flushed(to, instruction, to.read(instruction.from.at(0), 32), f32);
  to.write(instruction.to.at(0), flushed(to, instruction, to.apply(rounded, {x}), f32), instruction.type());
}

struct Form {
  std::string_view name;
  Slot (*sum)(Assembler&, Slot);
};
constexpr auto units = std::to_array<Form>({{"rcp.approx.ftz.f32", sum_of<sfu::rcp>},
                                            {"rcp.approx.ftz.f64", sum_of<sfu::rcp>},
                                            {"rsqrt.approx.ftz.f32", sum_of<sfu::rsqrt>},
                                            {"rsqrt.approx.ftz.f64", sum_of<sfu::rsqrt>},
                                            {"sqrt.approx.ftz.f32", sum_of<sfu::sqrt>},
                                            {"lg2.approx.ftz.f32", sum_of<sfu::lg2>},
                                            {"sin.approx.ftz.f32", sum_of<sfu::wave<false>>},
                                            {"cos.approx.ftz.f32", sum_of<sfu::wave<true>>},
                                            {"ex2.approx.ftz.f32", sum_of<sfu::ex2>},
                                            {"ex2.approx.f16", sum_of<sfu::ex2>},
                                            {"ex2.approx.ftz.bf16", sum_of<sfu::ex2>},
                                            {"tanh.approx.f32", sum_of<sfu::tanh>},
                                            {"tanh.approx.f16", sum_of<sfu::tanh>},
                                            {"tanh.approx.bf16", sum_of<sfu::tanh>}});

// A seed has only the high word of an f64, and no subnormals.
Slot high_word(Assembler& to, Slot x) {
  const auto cut = [](double a) {
    const double number = magnitude(a) < f64.min_normal() ? a * 0 : sfu::truncated(a, 20);
    return is_nan(a) ? double_of(0x7fffffff00000000) : number;
  };
  return to.apply(cut, {x});
}

Slot cut_to(Assembler& to, const Instruction& instruction, Slot sum, Format format) {
  if (format == f64) return high_word(to, sum);
  const auto in_f32 = [](double a) {
    return is_nan(a) ? 0x7fffffff : std::bit_cast<u32>(static_cast<float>(sfu::truncated(a, 23)));
  };
  const auto in_16_bits = [format](double a) {
    if (is_nan(a)) return 0x7fffU;
    const bool overflows = magnitude(a) >= power_of_two(format.emax() + 1);
    return static_cast<u32>(
        encode(format, overflows ? a * infinity() : round_to(format, a, {Rounding::toward_zero}).value));
  };
  // The cast would round a subnormal, perhaps up to a normal number.
  if (instruction.has("ftz"))
    sum = to.apply([](double a) { return magnitude(a) < f32.min_normal() ? a * 0 : a; }, {sum});
  return format == f32 ? to.apply(in_f32, {sum}) : to.apply(in_16_bits, {sum});
}

}  // namespace

const int* sfu::squares() {
  static const std::vector<int> table = [] {
    std::vector<int> all(1 << 17);
    // A number's top bit adds its square, and twice its product with each lower bit.
    for (int k = 1; k < 1 << 17; ++k) {
      const int top = 31 - std::countl_zero(static_cast<u32>(k));
      const int rest = k - (1 << top);
      all[k] = all[rest] + static_cast<int>(((i64{1} << (2 * top)) >> 19) + ((i64{rest} << (top + 1)) >> 19));
    }
    return all;
  }();
  return table.data();
}

bool add_unit(Assembler& to, const Instruction& instruction) {
  if (instruction.has("folded")) {
    add_folded(to, instruction);
    return true;
  }
  std::string_view name = instruction.name;
  if (name.ends_with("x2")) name.remove_suffix(2);
  const auto* const unit = std::ranges::find(units, name, &Form::name);
  if (unit == units.end()) return false;
  const Type type = instruction.type();
  std::vector<Slot> results;
  for (int k = 0; k < type.count; ++k) {
    Slot x = flushed(to, instruction, to.element(to.read(instruction.from.at(0), type.width()), k, type.bits),
                     type.format);
    x = type.format == f64 ? high_word(to, to.apply([](u64 a) { return a >> 32 << 32; }, {x}))
                           : widened(to, x, type.format);
    results.push_back(cut_to(to, instruction, unit->sum(to, x), type.format));
  }
  to.write(instruction.to.at(0), to.packed(results, type.bits), type);
  return true;
}

}  // namespace ulplab::emulator
