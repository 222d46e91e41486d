// A step that is another step: a sibling function, another operator, or none at all.
#include "experiments/judge/causes/change.hpp"
#include "experiments/judge/problem.hpp"

namespace ulplab::judge {
namespace {

// The tanh form of GELU has tanh(u) for erf(z), where u = (2 / sqrt(pi)) (z + 2 c z^3) (Hendrycks and Gimpel,
// arXiv 1606.08415, with x = sqrt(2) z).
constexpr double gelu_cubic = 2 * 0.044715;
constexpr double gelu_slope = 2 * std::numbers::inv_sqrtpi;

double tanh_argument(double z) { return gelu_slope * (z + (gelu_cubic * z * z * z)); }

// Its inverse, by Viete's formula for a cubic with one real root.
double erf_argument(double u) {
  const double radius = std::sqrt(1 / (3 * gelu_cubic));
  return 2 * radius * std::sinh(std::asinh(1.5 * u / gelu_slope / radius) / 3);
}

// What stands for e^(-z^2) in its gradient: the derivative of tanh(u) by z, over 2 / sqrt(pi).
double tanh_density(double gaussian) {
  const double z = std::sqrt(-std::log(gaussian));
  const double sech = 1 / std::cosh(tanh_argument(z));
  return gaussian > 0 ? sech * sech * (1 + (3 * gelu_cubic * z * z)) : 0;
}

void add_gelus(const Outline& outline, int index, Changes& changes) {
  const auto add = [&](const char* text, Real function, double (*argument)(double), bool gradient) {
    const auto make = [=, &outline](Variant& variant) {
      variant.rewrite(index).function = function;
      variant.edit({index, 0}, each_value(argument));
      for (const int other : outline.steps) {
        if (gradient && calls(outline.at(other), Real::exp) && outline.line(other) == outline.line(index))
          variant.edit({other}, each_value(tanh_density));
      }
    };
    changes.push_back(fixed("convention", index, 1, "the GELU" + outline.location(index) + text, make));
    changes.back().sibling = true;
  };
  if (calls(outline.at(index), Real::tanh))
    add(" were the exact one, with erf for tanh", Real::erf, erf_argument, false);
  if (!calls(outline.at(index), Real::erf)) return;
  const Json line = outline.line(index);
  add(" were the approximation with tanh for erf", Real::tanh, tanh_argument,
      line.is_object() && line.value("backward", false));
  add(
      " were the approximation x * sigmoid(1.702 * x)", Real::tanh,
      [](double z) { return 1.702 / std::numbers::sqrt2 * z; }, false);
  add(" were SiLU", Real::tanh, [](double z) { return z / std::numbers::sqrt2; }, false);
  add(" were ReLU", Real::tanh, [](double z) { return 0x1p60 * z; }, false);
}

// With t = -x, 1 / (1 + e^t) is another gate g(x) once e^t is (1 - g) / g.
void add_silus(const Outline& outline, int index, Changes& changes) {
  const Node& node = outline.at(index);
  if (!calls(node, Real::exp) || outline.at(outline.uncast(node.operands[0].node)).kind != Kind::negate)
    return;
  const auto add = [&](const char* own, const char* other, double (*gate)(double)) {
    const graph::Edit edit =
        each_value([=](double t) { return std::log(gate(t) / gate(-t)); });  // 1 - g(x) = g(-x).
    changes.push_back(fixed("convention", index, 2,
                            fmt::format("the {}{} were {}", own, outline.location(index), other),
                            [=](Variant& variant) { variant.edit({index, 0}, edit); }));
  };
  add("SiLU", "GELU", [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
  add("SiLU", "ReLU", [](double x) { return (1.0 + sign_of(x)) / 2; });
  add("sigmoid", "the hard one, clamp(x / 6 + 0.5, 0, 1)",
      [](double x) { return std::clamp((x / 6) + 0.5, 0.0, 1.0); });
}

// A quantiser that takes its ties another way, or truncates.
void add_quantisers(const Outline& outline, int index, Changes& changes) {
  const Node& node = outline.at(index);
  if (!is_quantiser(node.function) && !calls(node, Real::rint)) return;
  const auto add = [&](const char* text, const graph::Edit& edit) {
    changes.push_back(fixed("rounding", index, 0.5,
                            outline.expression(index) + outline.location(index) + text,
                            [=](Variant& variant) { variant.edit({index, 0}, edit); }));
  };
  add(" rounded ties away from zero", each_value([](double x) { return x * (1 + 0x1p-40); }));
  add(" rounded ties toward zero", each_value([](double x) { return x * (1 - 0x1p-40); }));
  add(" truncated toward zero", each_value([format = node.stored](double x) {
        return format ? Grid{*format, true}(x) : std::trunc(x);
      }));
}

// The term that is a number, in a sum of two.
std::optional<double> addend_of(const Outline& outline, int index) {
  const Node& node = outline.at(index);
  if (node.kind != Kind::add) return std::nullopt;
  const std::optional<double> first = outline.number(node.operands[0].node);
  return first ? first : outline.number(node.operands[1].node);
}

void add_guards(const Outline& outline, int index, Changes& changes) {
  const Node& node = outline.at(index);
  const auto add = [&](double eps, const char* text, const graph::Edit& edit) {
    changes.push_back(fixed("convention", index, 2,
                            fmt::format("the {}{} were {}", number_text(eps), outline.location(index), text),
                            [=](Variant& variant) { variant.edit({index}, edit); }));
  };
  if (calls(node, Real::sqrt) || calls(node, Real::rsqrt)) {
    const double power = calls(node, Real::sqrt) ? 1 : -1;
    if (const std::optional<double> eps = addend_of(outline, outline.uncast(node.operands[0].node))) {
      add(*eps, "added after the square root", each_value([=, eps = *eps](double y) {
        return std::pow(std::sqrt(larger(0.0, std::pow(y, 2 * power) - eps)) + eps, power);
      }));
    }
  }
  const double eps = addend_of(outline, index).value_or(0);
  if (eps <= 0 || eps >= 0.1) return;
  // Where no value is below it, that is the same as leaving it out.
  if (outline.has_value(index, [=](double y) { return y < 2 * eps; }))
    add(eps, "a lower limit, and not added", each_value([=](double y) { return larger(y - eps, eps); }));
  if (std::ranges::any_of(node.operands, [&](const graph::View& view) {
        return calls(outline.at(outline.uncast(view.node)), Real::sqrt);
      }))
    add(eps, "added under the square root",
        each_value([=](double y) { return std::sqrt(((y - eps) * (y - eps)) + eps); }));
}

// "as if a * b in line 3 were a / b".
Change rewritten(const Outline& outline, const char* kind, int index, double length, const Node& as) {
  return fixed(
      kind, index, length,
      fmt::format("{}{} were {}", outline.expression(index), outline.location(index), outline.expression(as)),
      [=](Variant& variant) { variant.rewrite(index) = as; });
}

void add_operators(const Outline& outline, int index, Changes& changes) {
  static constexpr auto kinds = std::to_array<std::pair<Kind, Kind>>({{Kind::multiply, Kind::divide},
                                                                      {Kind::divide, Kind::multiply},
                                                                      {Kind::multiply, Kind::add},
                                                                      {Kind::add, Kind::multiply},
                                                                      {Kind::minimum, Kind::maximum},
                                                                      {Kind::maximum, Kind::minimum},
                                                                      {Kind::sum, Kind::largest}});
  using enum Real;
  static constexpr auto functions = std::to_array<std::pair<Real, Real>>({{exp, exp2},
                                                                          {exp2, exp},
                                                                          {exp, expm1},
                                                                          {expm1, exp},
                                                                          {log, log2},
                                                                          {log2, log},
                                                                          {log, log1p},
                                                                          {log1p, log},
                                                                          {sin, cos},
                                                                          {cos, sin},
                                                                          {tanh, erf},
                                                                          {erf, tanh},
                                                                          {sqrt, rsqrt},
                                                                          {rsqrt, sqrt},
                                                                          {rsqrt, reciprocal}});
  const Node& node = outline.at(index);
  for (const auto& [own, other] : kinds) {
    // Nobody writes x / x for a square.
    if (node.kind != own || (other == Kind::divide && node.operands[0].node == node.operands[1].node))
      continue;
    Node as = node;
    as.kind = other;
    changes.push_back(rewritten(outline, "convention", index, 4, as));
  }
  for (const auto& [own, other] : functions) {
    if (!calls(node, own)) continue;
    Node as = node;
    as.function = other;
    changes.push_back(rewritten(outline, "convention", index, 2, as));
  }
}

void add_drops(const Outline& outline, int index, Changes& changes) {
  const Node& node = outline.at(index);
  const bool is_elementwise = node.kind >= Kind::abs && node.kind <= Kind::call;
  for (int k = 0; is_elementwise && k < std::ssize(node.operands); ++k) {
    const graph::View& operand = node.operands[k];
    if (!outline.varies(operand.node)) continue;
    Node as = node;
    as.kind = Kind::copy;
    as.operands = {operand};
    changes.push_back(
        rewritten(outline, "factor", index, outline.at(operand.node).size() < node.size() ? 5 : 2.5, as));
    const bool commutes = node.kind != Kind::subtract && node.kind != Kind::divide;
    if (node.operands.size() == 2 && node.kind != Kind::call && (k == 0 || commutes)) {
      changes.back().text =
          fmt::format("{} were left out of {}{}", outline.expression(node.operands[1 - k].node),
                      outline.expression(index), outline.location(index));
    } else {
      changes.back().text += ", with that step dropped";
    }
    if (node.kind != Kind::multiply && node.kind != Kind::divide) continue;
    changes.push_back(fixed(
        "factor", index, 4, outline.name({index, k}) + " were applied twice",
        [=](Variant& variant) { variant.edit({index, k}, each_value([](double x) { return x * x; })); }));
  }
}

}  // namespace

Changes siblings(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    add_gelus(outline, index, changes);
    add_guards(outline, index, changes);
    add_quantisers(outline, index, changes);
  }
  return changes;
}

Changes rewrites(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) add_drops(outline, index, changes);
  for (const int index : outline.steps) {
    add_operators(outline, index, changes);
    add_silus(outline, index, changes);
  }
  for (const Mistake& mistake : outline.written().mistakes) {
    const int root = outline.trial().graph().spaced[mistake.node];
    if (!mistake.systematic) continue;
    changes.push_back(fixed("convention", outline.trial().root(), 5, mistake.name,
                            [=](Variant& variant) { variant.root = root; }));
    changes.back().lead = "as with ";
  }
  return changes;
}

}  // namespace ulplab::judge
