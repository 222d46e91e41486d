#include "lab/graph/scaled.hpp"

#include <algorithm>

#include "lab/block_scales.hpp"
#include "lab/failure.hpp"

namespace ulplab::graph {
namespace {

// With the length of the product as its last axis.
struct Factor {
  Factor(const Quantised& given, bool turned)
      : values(turned ? transposed(given.values) : given.values), global(given.global) {
    if (values.view.rank() < 2)
      throw InputError("a product with scales takes matrices, and {} is {}", given.name,
                       shape_text(values.shape()));
    if (global && global->view.size() > 1)
      throw InputError("the global scale of {} is one number, not {}", given.name,
                       shape_text(global->shape()));
    if (!given.scales) return;
    View view = given.scales->view;
    const bool is_list = view.rank() == 1;
    if (is_list) view = view.repeated(turned ? 0 : 1, 1);
    if (view.size() == 1) view = view.reshaped({}).value();
    while (view.rank() < values.view.rank()) view = view.repeated(0, 1);
    const std::optional<Extents> found = block_of(given.values.shape(), view.shape);
    if (!found || (is_list && view.size() > 1 && view.size() != values.shape().end()[-2]))
      refuse(given, !is_list && block_of(given.values.shape(), view.moved(-1, -2).shape), turned);
    block = stored_block = *found;
    if (turned) std::swap(block.back(), block.end()[-2]);
    scales = given.scales->seen_as(turned ? view.moved(-1, -2) : view);
  }

  [[noreturn]] static void refuse(const Quantised& given, bool fit_transposed, bool turned) {
    const char* advice = fit_transposed ? "; transposed, they would fit" : "";
    if (given.scales.value().view.rank() == 1)
      advice = turned ? "; a list has one for each column" : "; a list has one for each row";
    throw InputError("the shapes do not fit: {} is {} and its scales are {}, which gives no block{}",
                     given.name, shape_text(given.values.shape()), shape_text(given.scales.value().shape()),
                     advice);
  }

  [[nodiscard]] bool is_narrow() const { return values.type.value_or(f64).bits() == 8; }
  [[nodiscard]] u64 run() const { return scales ? block.back() : values.shape().back(); }

  // Each element's own.
  [[nodiscard]] Value spread_scales() const {
    const Value& own = scales.value();
    View view = own.view;
    Extents padded = view.shape;
    for (i64 axis = view.rank(); axis-- > 0;) {
      view = view.repeated(axis + 1, block[axis]);
      padded[axis] *= block[axis];
    }
    Value all = own.builder->reshape(own.seen_as(view), padded);
    all.view.shape = values.shape();
    return all;
  }

  // Whether bf16 holds every value times its scales.
  [[nodiscard]] bool fits_bf16() const {
    const auto bits = [](const Value& x) {
      const Node* node = &x.builder->node_of(x);
      while (node->kind == Kind::copy) node = &x.builder->so_far().nodes[node->operands[0].node];
      const Format format = node->stored.value_or(f64);
      return format == e8m0 ? 0 : format.precision();
    };
    return !global && bits(values) + (scales ? bits(*scales) : 0) <= bf16.precision();
  }

  Value values;
  std::optional<Value> global;
  std::optional<Value> scales;
  Extents block;
  Extents stored_block;
};

}  // namespace

// A tensor core that takes both factors as they are stored leaves the scales until it has a sum, if they are
// the same for all its terms. Any other kernel applies them first, or to the sum of each run.
std::pair<Value, std::array<Extents, 2>> scaled_matmul(const Quantised& a, const Quantised& b,
                                                       bool transposed_b) {
  Builder& builder = *a.values.builder;
  const std::array factors{Factor(a, false), Factor(b, !transposed_b)};
  const u64 run = std::min(factors[0].run(), factors[1].run());
  const bool varies = run < a.values.shape().back();
  const bool first = varies || builder.scales_first || !std::ranges::all_of(factors, &Factor::is_narrow);
  const Value result = builder.one_step(a.values.type == f64 || b.values.type == f64 ? f64 : f32, [&] {
    const auto taken = [&](const Factor& factor) {
      return first && factor.scales ? factor.values * factor.spread_scales() : factor.values;
    };
    const Value left = taken(factors[0]);
    Value product = builder.matmul(left, transposed(taken(factors[1])));
    ScaledProduct noted{product.view.node};
    Node& node = builder.node_of(product);
    node.scaled = true;
    node.scaled_run = varies ? run : 0;
    for (size_t k = 0; k < factors.size(); ++k) node.dequantised.at(k) = first && !factors.at(k).fits_bf16();
    for (size_t k = 0; k < factors.size(); ++k) {
      const Factor& factor = factors.at(k);
      if (factor.scales) {
        noted.factors.at(k) = {factor.values.shape(), factor.block, factor.scales->view};
        noted.scales.push_back(factor.scales->view.node);
      }
      if (factor.scales && !first) {
        Value column = factor.spread_scales();
        column.view.shape.back() = 1;
        product = product * (k == 0 ? column : transposed(column));
      }
      if (!factor.global) continue;
      noted.scales.push_back(factor.global->view.node);
      product = product * builder.reshape(*factor.global, {});
    }
    builder.note(std::move(noted));
    return product;
  });
  return {result, {factors[0].stored_block, factors[1].stored_block}};
}

}  // namespace ulplab::graph
