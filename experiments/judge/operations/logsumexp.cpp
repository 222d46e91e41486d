// log(sum(exp(x)))
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation logsumexp_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Axes axes = graph.axes();
    graph.mistake("a logsumexp without its maximum subtracted",
                  call(Real::log, sum(call(Real::exp, graph.x()), axes)), false);
    return graph.problem(squeezed(logsumexp(graph.x(), axes), axes));
  };
  return {"logsumexp", {"X"}, 1, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
