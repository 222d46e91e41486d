// A formula of x, or of x and y, at each element.
#include "experiments/judge/definition.hpp"
#include "experiments/math/true_function.hpp"

namespace ulplab::judge {

Operation map_operation() {
  const auto problem_for = [](const Question& question) {
    if (question.choices["ref"].is_null()) throw InputError("map needs the function, as in `ref='sqrt(x)'`");
    const Formula formula = math::read_reference(question.choices["ref"].get<std::string>(), true).formula;
    if (std::cmp_not_equal(formula.arity(), question.inputs.size()))
      throw InputError(worded(formula.arity() == 2 ? "`ref` uses y, so map needs a second array"
                                                   : "`ref` does not use y, so map takes one array"));
    const LabelledArray& x = question.inputs.front();
    const LabelledArray& y = question.inputs.back();
    const Extents shape = common_shape(x, x.shape, y, y.shape);
    Definition graph(question);
    const Value result = graph.apply(formula, graph.x(), graph.inputs().back());
    std::unique_ptr<Problem> problem = graph.problem(result.seen_as(result.view.broadcast(shape).value()));
    problem->signed_zeros = true;
    return problem;
  };
  return {"map", {"X", "Y"}, 1, {{"ref", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
