#include "kernels/graph/step_errors.hpp"

#include <algorithm>

namespace ulplab::graph {
namespace {

// An array times its scales. No kernel rounds that to FP8 again.
bool is_dequantised(const Graph& graph, const Node& node) {
  if (node.exact) return true;
  const bool scales = node.kind == Kind::multiply || node.kind == Kind::divide || node.kind == Kind::copy ||
                      node.kind == Kind::cast || node.kind == Kind::scalar || node.kind == Kind::constant;
  return scales && std::ranges::all_of(node.operands, [&](const View& view) {
           const Node& operand = graph.nodes[view.node];
           return node.operands.size() == 1 ? is_dequantised(graph, operand)
                                            : operand.exact || !operand.narrowest;
         });
}

// Whether it multiplies or divides by something other than a constant power of two.
bool scales_inexactly(const Graph& graph, const Node& node) {
  const auto is_power_of_two = [&](const View& view) {
    const Node* source = &graph.nodes[view.node];
    while (source->kind == Kind::scalar) source = &graph.nodes[source->operands[0].node];
    return source->kind == Kind::constant && (bits_of(source->value.high) & f64.fraction_mask()) == 0;
  };
  return (node.kind == Kind::multiply || node.kind == Kind::divide) &&
         std::ranges::none_of(node.operands, is_power_of_two);
}

// Whether it is the result of a quantiser, but for scales.
bool is_quantised(const Graph& graph, const Node& node, int depth = 8) {
  const bool scales = node.kind == Kind::multiply || node.kind == Kind::divide || node.kind == Kind::copy ||
                      node.kind == Kind::cast;
  return is_quantiser(node.function) ||
         (scales && depth > 0 && std::ranges::any_of(node.operands, [&](const View& view) {
            return is_quantised(graph, graph.nodes[view.node], depth - 1);
          }));
}

// But for a cast or a mask.
bool is_quotient(const Graph& graph, const Node& node, int depth = 4) {
  const bool passes = node.kind == Kind::copy || node.kind == Kind::cast || node.kind == Kind::select;
  return node.kind == Kind::divide ||
         (passes && depth > 0 && std::ranges::any_of(node.operands, [&](const View& view) {
            return is_quotient(graph, graph.nodes[view.node], depth - 1);
          }));
}

bool has_fp8(const Node& node) { return node.narrowest.value_or(f64).bits() == 8; }

StepErrors::Factor factor_errors(const Graph& graph, const Node& node, size_t k, Format format,
                                 const Model& model, Format working) {
  const Node& operand = graph.nodes[node.operands[k].node];
  StepErrors::Factor factor{.may_truncate = format == tf32, .format = format};
  if (!model.operands && format.bits() == 8) {
    if (!has_fp8(operand) || is_dequantised(graph, operand)) factor.format = bf16;
    if (operand.exact && has_fp8(operand)) factor.format = operand.narrowest.value_or(format);
  }
  // A kernel may dequantise to bf16 for want of an FP8 unit, but a fused one does not.
  if (node.scaled && !model.operands && factor.format == bf16 && has_fp8(operand)) {
    factor.rounded = node.dequantised.at(k) && (model.eager || format.bits() > 8);
    return factor;
  }
  const bool as_typed = operand.exact || model.eager;
  factor.rounded = !fits(working, factor.format) && (model.operands || !operand.exact) &&
                   !(as_typed && fits(operand.type.value_or(factor.format), factor.format));
  factor.is_quotient = is_quotient(graph, operand);
  factor.rounded_if_held = !factor.rounded && !operand.exact && !fits(working, factor.format);
  return factor;
}

// An FP8 unit takes two factors in FP8. Beside a wider one, FP8 is widened.
void add_product_errors(const Graph& graph, const Node& node, const Model& model, StepErrors& errors) {
  Format own = node.narrowest.value_or(errors.working);
  bool both_fp8 = true;
  for (const View& view : node.operands) {
    const Node& operand = graph.nodes[view.node];
    if (has_fp8(operand) || is_quantised(graph, operand)) continue;
    both_fp8 = false;
    if (own.bits() == 8) own = operand.narrowest.value_or(own);
  }
  const Format format = model.operands.value_or(own);
  int precision = both_fp8 && !model.operands ? e4m3.precision() : format.precision();
  for (size_t k = 0; k < errors.factors.size(); ++k) {
    const Type type = graph.nodes[node.operands[k].node].type;
    if (model.eager && type && type->bits() > 8) precision = std::min(precision, type->precision());
    errors.factors.at(k) = factor_errors(graph, node, k, format, model, errors.working);
  }
  // cuDNN convolves in f32 by Winograd's transforms or an FFT, whose errors on an H100 were up to 6 times
  // those of a direct sum (calibrated).
  if (node.convolves && precision >= f32.precision()) errors.amplification = 8;
  if (precision >= f32.precision() || model.accumulate) return;
  // Of the wider formats' units Volta's is the coarsest: it keeps 23 bits, and takes four at a time.
  const bool fp8 = precision <= e4m3.precision();
  errors.unit_quantum = fp8 ? fp8_quantum : 0x1p-23;
  errors.unit_block = fp8 ? 32 : 4;
  errors.unit_run = static_cast<double>(
      fp8 ? std::min(node.scaled_run > 0 ? node.scaled_run : node.length(), model.promote) : node.length());
  for (StepErrors::Factor& factor : errors.factors) factor.least = factor.format.min_normal();
}

}  // namespace

StepErrors errors_of(const Graph& graph, const Node& node, const Model& model) {
  if (!node.type || !rounds(node.kind) || (node.kind == Kind::call && shape_of(node.function).steps))
    return {};
  StepErrors errors{
      .rounds = true, .working = node.wide && node.type == f64 ? f64 : f32, .narrow = *node.type};
  // In a fused kernel nothing is narrower than its widest input calls for.
  if (node.wide && !model.eager) errors.working = f64;
  errors.accumulator = model.accumulate.value_or(errors.working);
  // It is a sum that is made an addition at a time.
  const bool accumulates = node.kind == Kind::scatter_add && model.accumulate;
  if (accumulates) errors.narrow = errors.accumulator;
  const bool kept = node.kind == Kind::stored || accumulates || (model.eager && !node.last);
  errors.narrows = kept && !fits(errors.working, errors.narrow);
  errors.operands_fit = std::ranges::all_of(node.operands, [&](const View& view) {
    return fits(graph.nodes[view.node].type.value_or(errors.narrow), errors.narrow);
  });
  for (const View& view : node.operands) {
    const Node& operand = graph.nodes[view.node];
    if (model.eager && operand.type == node.type && !fits(errors.working, errors.narrow) && !operand.last &&
        operand.narrowest && scales_inexactly(graph, node) && scales_inexactly(graph, operand))
      errors.regrouping = errors.narrow.unit_roundoff();
  }
  if (node.kind == Kind::product) add_product_errors(graph, node, model, errors);
  return errors;
}

}  // namespace ulplab::graph
