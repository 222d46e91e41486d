// numpy.matmul
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

Operation matmul_operation() {
  const auto problem_for = [](const Question& question) {
    const LabelledArray& a = question.inputs[0];
    const LabelledArray& b = question.inputs[1];
    Definition graph(question);
    const Value right = question.choices["transpose_b"] ? transposed(graph.inputs()[1]) : graph.inputs()[1];
    if (a.shape.back() != transposed(right).shape().back()) {
      refuse_shapes(a, b,
                    a.shape.back() == right.shape().back()
                        ? "with B transposed they would, as `transpose_b` chooses"
                        : "A's rows must be as long as B's columns");
    }
    const auto batch = [](const Extents& shape) {
      return Extents(shape.begin(), shape.end() - std::min<i64>(2, std::ssize(shape)));
    };
    common_shape(a, batch(a.shape), b, batch(b.shape));
    return graph.problem(graph.matmul(graph.x(), right));
  };
  return {"matmul", {"A", "B"}, 2, {{"transpose_b", false}}, problem_for};
}

}  // namespace ulplab::judge
