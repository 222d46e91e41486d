// numpy.cumsum
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation scan_operation() {
  const auto problem_for = [](const Question& question) {
    Definition graph(question);
    const Extents& shape = graph.x().shape();
    const Axes axes = graph.axes();
    if (axes.back() - axes.front() >= std::ssize(axes))
      throw InputError("the axes of a scan must lie next to each other");
    Extents merged(shape.begin(), shape.begin() + axes.front());
    merged.push_back(static_cast<u64>(length_of(graph.x(), axes)));
    merged.insert(merged.end(), shape.begin() + axes.back() + 1, shape.end());
    const Value sums = graph.scan(graph.reshape(graph.x(), merged), axes.front());
    return graph.problem(question.choices["axis"].is_null() ? sums : graph.reshape(sums, shape));
  };
  return {"scan", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
