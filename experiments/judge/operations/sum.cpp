// numpy.sum
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation sum_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    return graph.problem(squeezed(sum(graph.x(), graph.axes()), graph.axes()));
  };
  return {"sum", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
