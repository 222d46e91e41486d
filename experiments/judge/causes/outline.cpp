#include "experiments/judge/causes/outline.hpp"

#include <fmt/ranges.h>

#include "experiments/math/true_function.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/numeric/quantiser.hpp"

namespace ulplab::judge {
namespace {

bool only_casts(Kind kind) {
  return kind == Kind::copy || kind == Kind::cast || kind == Kind::stored || kind == Kind::scalar;
}

// `binding` is how tightly an infix operator holds its operands, and 0 for a function.
struct Notation {
  std::string word;
  int binding = 0;
};

Notation notation_of(const Node& node) {
  switch (node.kind) {
    case Kind::less: return {"<", 1};
    case Kind::less_equal: return {"<=", 1};
    case Kind::equal: return {"==", 1};
    case Kind::add: return {"+", 2};
    case Kind::subtract: return {"-", 2};
    case Kind::multiply: return {"*", 3};
    case Kind::divide: return {"/", 3};
    case Kind::product: return {"@", 3};
    case Kind::negate: return {"-"};
    case Kind::abs: return {"abs"};
    case Kind::is_nan: return {"isnan"};
    case Kind::minimum: return {"minimum"};
    case Kind::maximum: return {"maximum"};
    case Kind::select: return {"where"};
    case Kind::largest: return {"amax"};
    case Kind::sum: return {"sum"};
    case Kind::scan: return {"cumsum"};
    case Kind::gather: return {"gather"};
    case Kind::put: return {"put"};
    case Kind::scatter_add: return {"scatter_add"};
    case Kind::iota: return {"iota"};
    case Kind::call:
      return {is_quantiser(node.function) ? name_of(quantiser_format(node.function))
                                          : math::meaning_name(node.function)};
    case Kind::input:
    case Kind::constant:
    case Kind::copy:
    case Kind::cast:
    case Kind::stored:
    case Kind::scalar:
    case Kind::opaque: break;
  }
  return {node.text};
}

}  // namespace

Outline::Outline(const Written& written, const graph::Trial& trial)
    : written_(&written), trial_(&trial), readers_(trial.graph().nodes.size()) {
  for (const int index : trial.plan().order) {
    for (int k = 0; const graph::View& operand : at(index).operands)
      readers_[operand.node].push_back({index, k++});
    if (!varies(index)) continue;
    steps.push_back(index);
    if (std::ranges::count(formats, at(index).type) == 0) formats.push_back(at(index).type.value());
  }
  std::ranges::reverse(steps);
  for (const int index : steps) {
    const std::optional<Place> reader = sole_reader(index);
    if (!reader || !only_casts(at(reader->node).kind)) places.push_back({index});
  }
  for (const int index : steps) {
    if (sole_reader(index)) continue;
    std::ranges::copy_if(readers(index), std::back_inserter(places), [&](Place reader) {
      return varies(reader.node) && !only_casts(at(reader.node).kind) &&
             at(reader.node).kind != Kind::largest;
    });
  }
}

int Outline::source(Place place) const {
  return place.operand < 0 ? place.node : at(place.node).operands[place.operand].node;
}

int Outline::uncast(int node) const {
  while (only_casts(at(node).kind)) node = at(node).operands[0].node;
  return node;
}

std::optional<double> Outline::number(int node) const {
  const Node& own = at(node);
  if (own.narrowest || own.size() > 1 || own.kind == Kind::iota) return std::nullopt;
  return own.kind == Kind::constant ? own.value.high : trial_->value_at(node, 0);
}

std::optional<Place> Outline::sole_reader(int node) const {
  const std::vector<Place>& all = readers(node);
  return !all.empty() && all.front().node == all.back().node ? std::optional(all[0]) : std::nullopt;
}

std::vector<Folding> Outline::foldings(int product) const {
  std::optional<Place> reader = sole_reader(product);
  while (reader && only_casts(at(reader->node).kind)) reader = sole_reader(reader->node);
  if (at(product).kind != Kind::product || !reader) return {};
  const Node& step = at(reader->node);
  if (step.kind != Kind::multiply && (step.kind != Kind::divide || reader->operand != 0)) return {};
  const std::optional<double> scale = number(step.operands[1 - reader->operand].node);
  if (!scale || !(*scale > 0) || *scale == 1) return {};
  const double factor = step.kind == Kind::divide ? 1 / *scale : *scale;
  std::vector<Folding> found{{{{product, 0}, {product, 1}}, std::sqrt(factor)}};
  for (const int k : {0, 1}) {
    for (const double more : {1.0, std::numbers::log2e}) found.push_back({{{product, k}}, factor * more});
  }
  return found;
}

double Outline::typical_size(int node) const {
  constexpr u64 samples = 64;
  const graph::Window window = trial_->plan().windows[node];
  double size = 0;
  for (u64 k = 0; k < samples; ++k) {
    const double value = trial_->value_at(node, window.first + (random_bits(0, k) % window.count));
    if (is_finite(value)) size = std::hypot(size, value / std::sqrt(samples));
  }
  return size;
}

bool Outline::has_value(int node, const std::function<bool(double)>& test) const {
  const graph::Window window = trial_->plan().windows[node];
  for (u64 k = window.first; k < window.end(); ++k) {
    if (test(trial_->value_at(node, k))) return true;
  }
  return false;
}

std::string Outline::spelt(const Node& node, int depth, int binding) const {
  if (node.kind == Kind::input) return written_->labels[node.index];
  if (only_casts(node.kind)) return spelt(at(node.operands[0].node), depth, binding);
  if (node.kind == Kind::constant) return number_text(node.value.high);
  // Such as the alpha of PyTorch's add.
  if (node.kind == Kind::multiply && number(node.operands[1].node) == 1)
    return spelt(at(node.operands[0].node), depth, binding);
  if (depth == 0 || (!node.narrowest && node.size() > 1)) return "...";
  const auto [word, own] = notation_of(node);
  std::vector<std::string> operands;
  operands.reserve(node.operands.size());
  for (const graph::View& operand : node.operands)
    operands.push_back(spelt(at(operand.node), depth - 1, own + (own > 0 && !operands.empty() ? 1 : 0)));
  if (own == 0) return fmt::format("{}({})", word, fmt::join(operands, ", "));
  const std::string text = fmt::format("{} {} {}", operands[0], word, operands[1]);
  return own < binding ? "(" + text + ")" : text;
}

std::string Outline::expression(const Node& node) const {
  constexpr size_t longest = 44;
  for (int depth = 4;; --depth) {
    std::string text = spelt(node, depth, 0);
    if (text.size() <= longest || depth == 1) return text;
  }
}

Json Outline::line(int node) const {
  const auto original = static_cast<size_t>(trial_->graph().original[node]);
  return original < written_->lines.size() ? written_->lines[original] : Json();
}

std::string Outline::location(int node) const {
  const Json source = line(node);
  if (source.is_null()) return "";
  return fmt::format(" in {}line {}", source.value("backward", false) ? "the gradient of " : "",
                     source.value("line", 0));
}

std::string Outline::name(Place place) const {
  if (place.operand >= 0) return fmt::format("the {} of {}", expression(source(place)), name({place.node}));
  return place.node == trial_->root() ? "the result" : expression(place.node) + location(uncast(place.node));
}

std::string number_text(double value, double beside) {
  if (magnitude(value) < 1e9 && value == std::rint(value)) return fmt::format("{:.0f}", value);
  int digits = 4;
  const double apart = smaller(magnitude(value - beside), magnitude(magnitude(value) - 1));
  while (digits < 17 && magnitude(to_digits(value, digits) - value) > apart / 20) ++digits;
  return fmt::format("{:.{}g}", value, digits);
}

}  // namespace ulplab::judge
