// A step that is another step: a sibling function, another operator or operand, or none at all.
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

bool calls(const Node& node, Real function) { return node.kind == Kind::call && node.function == function; }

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
    if (node.kind != own) continue;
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
    changes.back().text += ", with that step dropped";
    if (node.kind != Kind::multiply && node.kind != Kind::divide) continue;
    changes.push_back(fixed(
        "factor", index, 4, outline.name({index, k}) + " were applied twice",
        [=](Variant& variant) { variant.edit({index, k}, each_value([](double x) { return x * x; })); }));
  }
}

// Any input that has the result's size, or that of its rows, whether the result should depend on it or not.
void add_stray_inputs(const Outline& outline, Changes& changes) {
  const int result = outline.trial().root();
  const Extents& shape = outline.at(result).shape;
  for (int input = 0; input < result; ++input) {
    const u64 size = outline.at(input).size();
    if (outline.at(input).kind != Kind::input || !outline.varies(input) || size < 2 ||
        (size != count_of(shape) && size != width_of(shape)))
      continue;
    const auto add = [&](const char* kind, double length, const char* text,
                         double (*combine)(double, double)) {
      const graph::Edit edit = [=, &outline](const Site& site) {
        for (u64 k = site.window.first; double& value : site.values)
          value = combine(value, outline.trial().value_at(input, k++ % size));
      };
      changes.push_back(fixed(kind, result, length, "the result were " + (text + outline.name({input})),
                              [=](Variant& variant) { variant.edit({result}, edit); }));
    };
    add("indexing", 2.5, "not computed, and held ", [](double /*own*/, double x) { return x; });
    add("factor", 5, "also multiplied by ", [](double own, double x) { return own * x; });
    add("factor", 5, "also multiplied by 1 + ", [](double own, double x) { return own * (1 + x); });
    add("indexing", 5, "added to ", [](double own, double x) { return own + x; });
  }
}

// Such as a clamp: what it does to a value x, and the measure of x that it compares with its limit.
struct Limiter {
  const char* words;
  double length;
  double (*measure)(double x);  // Those with the largest are changed,
  double sign;                  // and the limit is this times theirs.
  double (*limited)(double x, double limit);
};

constexpr auto limiters = std::to_array<Limiter>(
    {{"clamped in size at", 4.5, [](double x) { return magnitude(x); }, 1,
      [](double x, double limit) { return magnitude(x) > limit ? with_sign(x < 0, limit) : x; }},
     {"clamped above at", 4, [](double x) { return x; }, 1,
      [](double x, double limit) { return x > limit ? limit : x; }},
     {"clamped below at", 4, [](double x) { return -x; }, -1,
      [](double x, double limit) { return x < limit ? limit : x; }}});

}  // namespace

Changes siblings(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    add_gelus(outline, index, changes);
    add_guards(outline, index, changes);
  }
  return changes;
}

// A first guess clamps as many of the step's values as there are failing elements.
Changes clamps(const Outline& outline, double share) {
  Changes changes;
  for (const Place place : outline.places) {
    const int source = outline.source(place);
    const graph::Window window = outline.trial().plan().windows[source];
    for (const Limiter& limiter : limiters) {
      std::vector<double> measures;
      for (u64 k = 0, stride = 1 + (window.count >> 13 << 1); k < window.count; k += stride) {
        if (const double x = outline.trial().value_at(source, window.first + k); is_finite(x))
          measures.push_back(limiter.measure(x));
      }
      if (measures.size() < 8) break;
      const auto passed_by = [&](double part) {
        const i64 count = std::ssize(measures);
        const auto rank = measures.begin() +
                          std::clamp<i64>(std::lround(part * static_cast<double>(count)), 1, count * 3 / 4);
        std::ranges::nth_element(measures, rank, std::greater());
        return limiter.sign * *rank;
      };
      const auto settle = [=, &outline](Change& change, Values fitted) {
        change.text =
            fmt::format("{} were {} {}", outline.name(place), limiter.words, number_text(fitted[0]));
      };
      const auto make = [=](Variant& variant, Values value) {
        variant.edit(place,
                     each_value([=, limit = value[0]](double x) { return limiter.limited(x, limit); }));
      };
      const double guess = passed_by(share);
      const double step = 0x1p-12 * (guess != 0 ? guess : outline.typical_size(source));
      changes.push_back(
          {"convention", place.node, limiter.length, "", make,
           Parameter{limiter.sign * infinity(), step, {0}, settle, 1, {guess, passed_by(share / 8)}, true}});
    }
  }
  return changes;
}

Changes rewrites(const Outline& outline) {
  Changes changes;
  add_stray_inputs(outline, changes);
  for (const int index : outline.steps) add_drops(outline, index, changes);
  for (const int index : outline.steps) add_operators(outline, index, changes);
  for (const Mistake& mistake : outline.written().mistakes) {
    const int root = outline.trial().graph().spaced[mistake.node];
    if (!mistake.systematic) continue;
    changes.push_back(fixed("convention", outline.trial().root(), 5, mistake.name,
                            [=](Variant& variant) { variant.root = root; }));
    changes.back().lead = "as with ";
  }
  return changes;
}

Changes other_operands(const Outline& outline) {
  constexpr size_t nearest = 8;
  Changes changes;
  const auto is_like = [&](int a, int b) {
    return same_places(outline.at(a).shape, outline.at(b).shape) && outline.uncast(a) != outline.uncast(b);
  };
  for (const int a : outline.steps) {
    for (const int b : outline.steps) {
      if (a >= b || outline.at(b).kind != Kind::input || !is_like(a, b)) continue;
      const auto make = [=](Variant& variant) {
        std::swap(variant.rewrite(a).index, variant.rewrite(b).index);
      };
      changes.push_back(fixed("convention", a, 3,
                              fmt::format("{} and {} changed places", outline.name({a}), outline.name({b})),
                              make));
    }
  }
  for (const Place place : outline.places) {
    const std::optional<Place> reader = place.operand < 0 ? outline.sole_reader(place.node) : place;
    if (!reader) continue;
    for (size_t taken = 0; const int other : outline.steps) {
      if (other >= reader->node || outline.uncast(other) != other || !is_like(other, outline.source(place)))
        continue;
      if (outline.at(other).kind != Kind::input && taken++ >= nearest) continue;
      const auto make = [=](Variant& variant) {
        variant.rewrite(reader->node).operands[reader->operand].node = other;
      };
      changes.push_back(fixed("convention", reader->node, 6,
                              fmt::format("{} were {}", outline.name(*reader), outline.name({other})), make));
    }
  }
  return changes;
}

}  // namespace ulplab::judge
