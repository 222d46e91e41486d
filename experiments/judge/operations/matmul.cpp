// numpy.matmul
#include "experiments/judge/product.hpp"

namespace ulplab::judge {

Operation matmul_operation() {
  const auto problem_for = [](const Question& question) {
    const LabelledArray& a = question.inputs[0];
    const LabelledArray& b = question.inputs[1];
    const bool transposed_b = question.choices["transpose_b"];
    const auto length = [&](bool last) {
      return last || b.shape.size() < 2 ? b.shape.back() : b.shape.end()[-2];
    };
    if (a.shape.back() != length(transposed_b)) {
      refuse_shapes(a, b,
                    a.shape.back() == length(!transposed_b)
                        ? "with B transposed they would, as `transpose_b` chooses"
                        : "A's rows must be as long as B's columns");
    }
    const auto batch = [](const Extents& shape) {
      return Extents(shape.begin(), shape.end() - std::min<i64>(2, std::ssize(shape)));
    };
    common_shape(a, batch(a.shape), b, batch(b.shape));
    return product_problem(question, transposed_b,
                           [](Definition& /*graph*/, const Value& product) { return product; });
  };
  return {"matmul", {"A", "B"}, 2, {{"transpose_b", false}}, problem_for, {}, true};
}

}  // namespace ulplab::judge
