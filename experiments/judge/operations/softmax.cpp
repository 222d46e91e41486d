// exp(x) / sum(exp(x))
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation softmax_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Value plain = call(Real::exp, graph.x());
    graph.mistake("a softmax without its maximum subtracted", plain / sum(plain, graph.axes()), false);
    return graph.problem(softmax(graph.x(), graph.axes()));
  };
  return {"softmax", {"X"}, 1, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
