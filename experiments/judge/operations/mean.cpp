// numpy.mean
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation mean_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Value x = graph.x();
    const Axes axes = graph.axes();
    const double n = length_of(x, axes);
    const auto in_one_step = [&](const auto& steps) {
      return graph.one_step(graph.type_for({&x, 1}), steps);
    };
    graph.alternative("each term divided by n",
                      in_one_step([&] { return sum(x / graph.constant(n), axes); }));
    graph.alternative("each term times 1 / n",
                      in_one_step([&] { return sum(x * graph.constant(1 / n), axes); }));
    graph.mistake("the sum divided by n - 1", sum_over(x, axes, n - 1));
    return graph.problem(squeezed(mean(x, axes), axes));
  };
  return {"mean", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
