// numpy.var
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation variance_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Value x = graph.x();
    const Axes axes = graph.axes();
    const double n = length_of(x, axes);
    const double ddof = question.choices["ddof"];
    if (ddof >= n) throw InputError("`ddof` must be less than the number of terms, {}", n);
    const Value centre = mean(x, axes);
    const Value divisor = graph.constant(n - ddof);
    graph.mistake("the one-pass variance formula",
                  (mean(x * x, axes) - (centre * centre)) * (graph.constant(n) / divisor), false);
    graph.mistake("the one-pass variance formula", (sum(x * x, axes) - (sum(x, axes) * centre)) / divisor,
                  false);
    const int other = ddof == 0 ? 1 : 0;
    graph.mistake(fmt::format("the variance with --ddof {}", other), variance(x, axes, other));
    return graph.problem(squeezed(variance(x, axes, ddof), axes));
  };
  return {"variance", {"X"}, 1, {{"axis", nullptr}, {"ddof", 0}}, problem_for};
}

}  // namespace ulplab::judge
