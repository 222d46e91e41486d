// torch.nn.functional.linear: X WEIGHT^T + BIAS.
#include "experiments/judge/product.hpp"

namespace ulplab::judge {

Operation linear_operation() {
  const auto problem_for = [](const Question& question) {
    const std::vector<LabelledArray>& inputs = question.inputs;
    if (inputs[1].shape.size() > 2 || inputs[0].shape.back() != inputs[1].shape.back())
      refuse_shapes(inputs[0], inputs[1], "WEIGHT has a row for each output, as long as a row of X");
    return product_problem(question, true, [&](Definition& graph, const Value& product) {
      if (!question.find("BIAS")) return product;
      if (!graph.inputs()[2].view.broadcast(product.shape()))
        refuse_shapes(inputs[1], inputs[2], "BIAS has a value for each row of WEIGHT");
      graph.mistake("the product without its bias", product);
      return product + graph.inputs()[2];
    });
  };
  return {"linear", {"X", "WEIGHT", "BIAS"}, 2, Json::object(), problem_for, {}, true};
}

}  // namespace ulplab::judge
