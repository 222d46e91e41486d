// x - log(sum(exp(x)))
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation log_softmax_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Value x = graph.x();
    graph.mistake("x less its rounded logsumexp", x - logsumexp(x, graph.axes()), false);
    graph.mistake("the logarithm of a rounded softmax", call(Real::log, softmax(x, graph.axes())), false);
    return graph.problem(log_softmax(x, graph.axes()));
  };
  return {"log_softmax", {"X"}, 1, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
