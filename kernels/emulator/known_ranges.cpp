#include "kernels/emulator/known_ranges.hpp"

#include <algorithm>
#include <cmath>

namespace ulplab::emulator {
namespace {

// Both ends belong to it. NaN and rounding are left out, since to overrate ptxas only leaves more bits open.
struct Extent {
  double low = -infinity();
  double high = infinity();
};

Extent operator+(Extent a, Extent b) { return {a.low + b.low, a.high + b.high}; }
Extent operator-(Extent a) { return {-a.high, -a.low}; }
Extent operator*(Extent a, Extent b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Extent size_of(Extent a) { return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)}; }

Extent of_function(std::string_view name, Extent a) {
  if (name == "abs") return size_of(a);
  if (name == "neg") return -a;
  if (is_one_of(name, "sin", "cos", "tanh")) return {-1, 1};
  if (name == "ex2") return {std::exp2(a.low), std::exp2(a.high)};
  if (name == "lg2" && a.low >= 0) return {std::log2(a.low), std::log2(a.high)};
  if (is_one_of(name, "sqrt", "rsqrt"))
    a = {std::sqrt(std::max(a.low, 0.0)), std::sqrt(std::max(a.high, 0.0))};
  if (is_one_of(name, "rcp", "rsqrt") && (a.low >= 0 || a.high < 0)) return {1 / a.high, 1 / (a.low + 0.0)};
  return is_one_of(name, "sqrt", "mov", "cvt") ? a : Extent();
}

Extent of_operation(const Instruction& own, const std::vector<Extent>& of) {
  const std::string_view name = own.operation();
  if (of.size() == 1) return of_function(name, of[0]);
  if (is_one_of(name, "mul", "fma")) {
    const Extent product = own.from[0] == own.from[1] ? size_of(of[0]) * size_of(of[0]) : of[0] * of[1];
    return name == "mul" ? product : product + of.back();
  }
  if (is_one_of(name, "add", "sub")) return of[0] + (name == "add" ? of[1] : -of[1]);
  if (name == "div") return of[0] * of_function("rcp", of[1]);
  const auto [least_low, most_low] = std::minmax(of[0].low, of[1].low);
  const auto [least_high, most_high] = std::minmax(of[0].high, of[1].high);
  if (name == "min") return {least_low, least_high};
  if (name == "max") return {most_low, most_high};
  return name == "selp" ? Extent{least_low, most_high} : Extent();
}

Extent extent_of(Operand value, Format format, const SourceOf& source_of, int depth = 8) {
  if (value.is_constant()) return {decode(format, value.value), decode(format, value.value)};
  if (source_of(value) == nullptr || depth == 0) return {};
  const Instruction& own = *source_of(value);
  const std::vector<Type> types = own.types();
  // An integer's bits may be those of any float.
  if (own.from.empty() || types.empty() || (own.operation() != "mov" && types.front().kind != 'f')) return {};
  if (own.operation() == "cvt" && types.back().kind != 'f')
    return {types.back().kind == 'u' ? 0 : -infinity()};
  std::vector<Extent> operands(own.operation() == "selp" ? 2 : own.from.size());
  for (size_t k = 0; k < operands.size(); ++k)
    operands[k] =
        extent_of(own.from[k], types.back().kind == 'f' ? types.back().format : format, source_of, depth - 1);
  Extent found = of_operation(own, operands);
  if (!(found.low <= found.high)) found = {};
  return own.has("sat") ? Extent{std::clamp(found.low, 0.0, 1.0), std::clamp(found.high, 0.0, 1.0)} : found;
}

}  // namespace

bool may_be_known_positive(Operand value, Format format, const SourceOf& source_of) {
  return extent_of(value, format, source_of).low >= 0;
}

bool may_be_known_test(Operand predicate, const SourceOf& source_of) {
  const Instruction* const test = source_of(predicate);
  if (test == nullptr || test->types().empty()) return false;
  if (test->type().kind == 'p')
    return std::ranges::any_of(
        test->from, [&](Operand own) { return own != predicate && may_be_known_test(own, source_of); });
  if (test->operation() != "setp" || test->type().kind != 'f') return false;
  const Extent a = extent_of(test->from.at(0), test->type().format, source_of);
  const Extent b = extent_of(test->from.at(1), test->type().format, source_of);
  const auto is_any = [&](const auto&... names) { return (test->has(names) || ...); };
  // Where they only touch, it is known if equal values go the same way as the others. At an infinity what is
  // left is a test for NaN, as in |x| <= inf, which no extent decides.
  return a.low > b.high || a.high < b.low ||
         (a.low == b.high && std::isfinite(a.low) && is_any("lt", "ltu", "ge", "geu")) ||
         (a.high == b.low && std::isfinite(a.high) && is_any("gt", "gtu", "le", "leu"));
}

}  // namespace ulplab::emulator
