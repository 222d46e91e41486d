// A factor that reaches too few of a sum's terms, or too many: a * c + b for (a + b) * c, and the reverse.
#include "experiments/judge/causes/change.hpp"

namespace ulplab::judge {
namespace {

bool is_sum(const Node& node) { return node.kind == Kind::add || node.kind == Kind::subtract; }
bool is_product(const Node& node) { return node.kind == Kind::multiply || node.kind == Kind::divide; }

// The operands that lead from an elementwise step down to an earlier one.
using Path = std::vector<const graph::View*>;

Path extended(const Outline& outline, Path path, const graph::View& operand) {
  path.push_back(&operand);
  while (outline.uncast(path.back()->node) != path.back()->node)
    path.push_back(outline.at(path.back()->node).operands.data());
  return path;
}

double value_along(const Outline& outline, const Path& path, u64 address) {
  for (const graph::View* const view : path) address = view->address(address);
  return outline.trial().value_at(path.back()->node, address);
}

// A product with a sum below it, and the factors on the way; or a sum with a product below it. The path to
// the upper one, which is the step, is empty.
struct Nesting {
  int step;
  Path to_sum;
  Path to_product;
  std::vector<Path> between;
};

// For each term t and factor f that are off the path, the step gains t (f - 1), or with the product above,
// loses that times the factors between.
void add_pairs(const Outline& outline, const Nesting& nesting, Changes& changes) {
  const bool widens = nesting.to_sum.empty();
  const int step = nesting.step;
  const Node& sum = outline.at(widens ? step : nesting.to_sum.back()->node);
  const Node& product = outline.at(widens ? nesting.to_product.back()->node : step);
  const graph::View* const on_path = widens ? nesting.to_product[0] : nesting.to_sum[0];
  const bool divides = product.kind == Kind::divide;
  for (size_t t = 0; t < 2; ++t) {
    for (size_t f = divides ? 1 : 0; f < 2; ++f) {
      if (&sum.operands[t] == on_path || &product.operands[f] == on_path) continue;
      const Path term = extended(outline, nesting.to_sum, sum.operands[t]);
      const Path factor = extended(outline, nesting.to_product, product.operands[f]);
      if (outline.number(factor.back()->node) == 1) continue;
      const double sign = (sum.kind == Kind::subtract && t == 1) == widens ? -1 : 1;
      const graph::Edit edit = [=, &outline](const Site& site) {
        for (u64 k = site.window.first; k < site.window.end(); ++k) {
          const double own = value_along(outline, factor, k);
          double gain = sign * value_along(outline, term, k) * ((divides ? 1 / own : own) - 1);
          for (const Path& other : nesting.between) gain *= value_along(outline, other, k);
          site.values[k - site.window.first] += gain;
        }
      };
      changes.push_back(fixed("factor", step, 5.5,
                              fmt::format("{} were {} {} by {}, in {}", outline.expression(term.back()->node),
                                          widens ? "also" : "not", divides ? "divided" : "multiplied",
                                          outline.expression(factor.back()->node), outline.name({step})),
                              [=](Variant& variant) { variant.edit({step}, edit); }));
    }
  }
}

void add_sums_below(const Outline& outline, const Nesting& nesting, Changes& changes) {
  const Node& inner = outline.at(nesting.to_sum.back()->node);
  if (is_sum(inner)) add_pairs(outline, nesting, changes);
  for (size_t k = 0; inner.kind == Kind::multiply && nesting.between.size() < 2 && k < 2; ++k) {
    Nesting deeper = nesting;
    deeper.to_sum = extended(outline, nesting.to_sum, inner.operands[k]);
    deeper.between.push_back(extended(outline, nesting.to_sum, inner.operands[1 - k]));
    add_sums_below(outline, deeper, changes);
  }
}

}  // namespace

Changes moved_parentheses(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    for (size_t k = 0; k < (node.kind == Kind::divide ? 1 : node.operands.size()); ++k) {
      const Path path = extended(outline, {}, node.operands[k]);
      if (is_product(node)) add_sums_below(outline, {index, path, {}}, changes);
      if (is_sum(node) && is_product(outline.at(path.back()->node)))
        add_pairs(outline, {index, {}, path}, changes);
    }
  }
  return changes;
}

}  // namespace ulplab::judge
