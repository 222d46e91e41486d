// torch.nn.functional.layer_norm
#include "experiments/judge/normaliser.hpp"

namespace ulplab::judge {

Operation layernorm_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Value x = graph.x();
    const Axes axes = graph.axes();
    const Value centre = mean(x, axes);
    const Value deviation = x - centre;
    const Value squares = deviation * deviation;
    Normaliser normaliser(graph, question, deviation);
    graph.mistake("the one-pass variance formula", normaliser.by(mean(x * x, axes) - (centre * centre)),
                  false);
    graph.mistake("the variance divided by n - 1",
                  normaliser.by(sum_over(squares, axes, length_of(x, axes) - 1)));
    return normaliser.problem(mean(squares, axes));
  };
  return {"layernorm", {"X", "WEIGHT", "BIAS"}, 1, {{"axis", Json::array({-1})}, {"eps", 1e-5}}, problem_for};
}

}  // namespace ulplab::judge
