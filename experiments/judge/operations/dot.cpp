// numpy.vecdot
#include "experiments/judge/builder.hpp"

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
    View xs(x.shape);
    View ys(y.shape);
    const View along_x = xs.take(axis);
    const View along_y = ys.take(axis);
    if (along_x.size() != along_y.size())
      refuse_shapes(x, y, fmt::format("axis {} must be as long in both", axis));
    const Extents lanes = common_shape(x, xs, y, ys);
    Builder lane(question, lanes);
    return lane.finish(lane.times(lane.vector({&x, xs, along_x}), lane.matrix({&y, ys, along_y})), lanes);
  };
  return {"dot", {"X", "Y"}, 2, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
