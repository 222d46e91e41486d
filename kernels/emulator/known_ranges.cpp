#include "kernels/emulator/known_ranges.hpp"

#include <algorithm>
#include <span>

namespace ulplab::emulator {

bool may_be_known_positive(Operand value, Format format, const SourceOf& source_of, int depth) {
  if (value.is_constant()) return (value.value & format.sign_mask()) == 0;
  if (source_of(value) == nullptr || depth == 0) return false;
  const Instruction& own = *source_of(value);
  // An integer's bits may be those of any float.
  if (own.operation() != "mov" && (own.types().empty() || own.types().front().kind != 'f')) return false;
  const auto is_positive = [&](Operand operand) {
    return may_be_known_positive(operand, format, source_of, depth - 1);
  };
  if (own.has("sat") || is_one_of(own.operation(), "abs", "ex2", "sqrt", "rsqrt") ||
      (own.operation() == "cvt" && own.type().kind == 'u'))
    return true;
  if (own.operation() == "max") return std::ranges::any_of(own.from, is_positive);
  if (is_one_of(own.operation(), "mul", "fma") && own.from[0] == own.from[1])
    return is_positive(own.from.back()) || own.from.size() == 2;
  const size_t count = own.operation() == "selp" ? 2 : own.from.size();
  return is_one_of(own.operation(), "mul", "add", "fma", "min", "selp", "rcp", "cvt", "mov") &&
         std::ranges::all_of(std::span(own.from).first(count), is_positive);
}

bool may_be_known_test(Operand predicate, const SourceOf& source_of) {
  const Instruction* const test = source_of(predicate);
  if (test == nullptr || test->types().empty()) return false;
  if (test->type().kind == 'p')
    return std::ranges::any_of(
        test->from, [&](Operand own) { return own != predicate && may_be_known_test(own, source_of); });
  if (test->operation() != "setp" || test->type().kind != 'f' ||
      test->from.at(0).is_constant() == test->from.at(1).is_constant())
    return false;
  const bool is_reversed = test->from[0].is_constant();
  const Operand value = test->from[is_reversed ? 1 : 0];
  const double limit = decode(test->type().format, test->from[is_reversed ? 0 : 1].value);
  const auto is_any = [&](const auto&... names) { return (test->has(names) || ...); };
  // Whether a value at the limit goes the way of those above it, or of those below.
  const bool with_above = is_reversed ? is_any("gt", "gtu", "le", "leu") : is_any("lt", "ltu", "ge", "geu");
  const bool with_below = is_reversed ? is_any("lt", "ltu", "ge", "geu") : is_any("gt", "gtu", "le", "leu");
  if (limit < 0 || (limit == 0 && with_above)) {
    if (may_be_known_positive(value, test->type().format, source_of)) return true;
  }
  const Instruction* made = source_of(value);
  if (made != nullptr && is_one_of(made->operation(), "abs", "neg")) made = source_of(made->from.at(0));
  const bool is_within_one =
      made != nullptr && (made->has("sat") || is_one_of(made->operation(), "sin", "cos", "tanh"));
  return is_within_one && (magnitude(limit) > 1 || (limit == 1 && with_below) || (limit == -1 && with_above));
}

}  // namespace ulplab::emulator
