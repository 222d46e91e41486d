// torch.nn.functional.cross_entropy, of class indices or of probabilities.
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {
namespace {

constexpr double ignored_class = -100;  // PyTorch's default.

// PyTorch has the classes second, and language models last.
i64 class_axis(const Question& question, const Definition& graph) {
  if (!question.choices["axis"].is_null()) {
    if (graph.axes().size() != 1) throw InputError("the classes lie along one axis");
    return graph.axes()[0];
  }
  const graph::View& x = graph.x().view;
  const Extents& target = question.inputs[1].shape;
  return x.rank() > 1 && (target == x.shape || same_places(x.without(1).shape, target)) ? 1 : x.rank() - 1;
}

// How many are not ignored.
double check_classes(const LabelledArray& target, u64 classes) {
  double counted_ones = 0;
  for (size_t i = 0; i < target.array.size(); ++i) {
    const double value = target.array[i];
    if (value == ignored_class) continue;
    if (!(value >= 0 && value < static_cast<double>(classes) && value == std::floor(value)))
      throw InputError("TARGET has {} at index {}, and the classes are 0 to {}", value, i, classes - 1);
    ++counted_ones;
  }
  return counted_ones;
}

std::unique_ptr<Problem> pose_cross_entropy(const Question& question) {
  Definition graph(question);
  const Value x = graph.x();
  const LabelledArray& target = question.inputs[1];
  const i64 axis = class_axis(question, graph);
  const Extents rows = x.view.without(axis).shape;
  const Value logarithms = log_softmax(x, {axis});
  auto divisor = static_cast<double>(count_of(rows));
  Value losses;
  if (same_places(target.shape, rows)) {
    divisor = check_classes(target, x.shape()[axis]);
    Extents shape = x.shape();
    shape[axis] = 1;
    Extents along(shape.size(), 1);
    along[axis] = x.shape()[axis];
    const Value chosen = graph.elementwise(Kind::equal, {graph.reshape(graph.inputs()[1], shape),
                                                         graph.reshape(graph.iota(along[axis]), along)});
    const Value picked = largest(where(chosen, logarithms, graph.constant(-infinity())), {axis});
    losses = where(largest(chosen, {axis}), -picked, graph.constant(0));
  } else if (target.shape == x.shape()) {
    losses = -sum(logarithms * graph.inputs()[1], {axis});
  } else {
    refuse_shapes(question.inputs[0], target,
                  "TARGET has a class for each row of X, or a probability for each element");
  }
  const bool by_row = !question.subjects.empty() && question.subjects[0].got.size() == count_of(rows);
  const std::string reduction = question.choices.value("reduction", by_row ? "none" : "mean");
  if (reduction == "none") return graph.problem(squeezed(losses, {axis}));
  const bool is_sum = reduction == "sum";
  graph.mistake(is_sum ? "--reduction mean" : "--reduction sum", sum_over(losses, {}, is_sum ? divisor : 1));
  return graph.problem(squeezed(sum_over(losses, {}, is_sum ? 1 : divisor), {}));
}

}  // namespace

Operation cross_entropy_operation() {
  return {"cross_entropy", {"X", "TARGET"}, 2, {{"axis", nullptr}}, pose_cross_entropy, {"reduction"}};
}

}  // namespace ulplab::judge
