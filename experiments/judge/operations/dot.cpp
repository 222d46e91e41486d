// numpy.vecdot
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation dot_operation() {
  const auto problem_for = [](const Question& question) {
    const LabelledArray& x = question.inputs[0];
    const LabelledArray& y = question.inputs[1];
    const auto rank = static_cast<i64>(std::min(x.shape.size(), y.shape.size()));
    const Json& axes = question.choices["axis"];
    if (axes.size() != 1) throw InputError("dot runs along one axis");
    const i64 axis = axes[0];
    if (axis < -rank || axis >= rank) refuse_shapes(x, y, fmt::format("both need an axis {}", axis));
    Definition graph(question);
    const graph::View xs = graph.inputs()[0].view.moved(axis, -1);
    const graph::View ys = graph.inputs()[1].view.moved(axis, -1);
    if (xs.shape.back() != ys.shape.back())
      refuse_shapes(x, y, fmt::format("axis {} must be as long in both", axis));
    const Extents shape = common_shape(x, xs.without(-1).shape, y, ys.without(-1).shape);
    const Value products = graph.matmul(graph.inputs()[0].seen_as(xs.repeated(-2, 1)),
                                        graph.inputs()[1].seen_as(ys.repeated(-1, 1)));
    return graph.problem(graph.reshape(products, shape));
  };
  return {"dot", {"X", "Y"}, 2, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
