#include "experiments/math/true_function.hpp"

#include "reference/formula/truth.hpp"
#include "reference/function.hpp"

namespace ulplab::math {
namespace {

Parsed read_formula(std::string_view text, const char* option, bool exact, bool as_written = false) {
  Parsed parsed = parse_formula(text, {option, exact, meaning_named, as_written});
  reference::find_constants(parsed.formula);
  return parsed;
}

}  // namespace

std::optional<Real> meaning_named(std::string_view name) {
  const auto found = std::ranges::find(catalogue(), name, &Function::name);
  return found == catalogue().end() ? std::nullopt : std::optional(found->meaning);
}

std::string meaning_name(Real meaning) {
  const auto found = std::ranges::find_if(catalogue(), [&](const Function& function) {
    return function.meaning == meaning && function.format == f64;
  });
  return found == catalogue().end() ? "f" : found->name;
}

Parsed read_code(std::string_view text) { return read_formula(text, "`expr`", false); }
Parsed read_reference(std::string_view text, bool as_written) {
  return read_formula(text, "`ref`", true, as_written);
}

Function function_of(std::string name, Format format, const Formula& formula, int arguments) {
  return {.name = std::move(name),
          .format = format,
          .meaning = std::max(arguments, formula.arity()) == 2 ? Real::add : Real::identity,
          .truth = std::make_shared<const Formula>(formula)};
}

std::optional<reference::Decision> TrueFunction::decide(double x, double y, double got,
                                                        reference::Depth depth, u64* cost) const {
  if (formula)
    return reference::decide({formula.get(), formula->root, x, y}, got, criteria.format, depth, cost);
  if (cost != nullptr) ++*cost;
  return reference::decide(reference::Call{criteria.meaning, x, y}, got, criteria.format, criteria.rule(),
                           depth);
}

bool TrueFunction::refutes(const TileReport& report, double x, double y) const {
  const auto is_false = [&](auto claim) {
    if (formula) return reference::refutes(claim, {formula.get(), formula->root, x, y});
    return !reference::encloses(claim, {criteria.meaning, x, y}, criteria.rounding);
  };
  const Fine& claim = report.audited;
  return criteria.format == f64 ? is_false(claim)
                                : is_false(Enclosure{claim.part.high, claim.part.radius, claim.side});
}

}  // namespace ulplab::math
