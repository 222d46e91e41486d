// torch.nn.functional.rms_norm
#include "experiments/judge/normaliser.hpp"

namespace ulplab::judge {

Operation rmsnorm_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    return Normaliser(graph, question, graph.x()).problem(mean(graph.x() * graph.x(), graph.axes()));
  };
  return {"rmsnorm", {"X", "WEIGHT"}, 1, {{"axis", Json::array({-1})}, {"eps", 1e-5}}, problem_for};
}

}  // namespace ulplab::judge
