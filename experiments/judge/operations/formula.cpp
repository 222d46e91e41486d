// The user's own, over arrays that the user names.
#include "experiments/judge/array_formula.hpp"
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {
namespace {

// Those that are given. A negative one would make the truth NaN, and a right kernel fail.
void check_indices(const graph::Graph& graph, const Question& question) {
  for (const graph::Node& node : graph.nodes) {
    if (!takes_indices(node.kind)) continue;
    const graph::Node& indices = graph.nodes[node.operands[1].node];
    if (indices.kind != Kind::input) continue;
    const LabelledArray& input = question.inputs[indices.index];
    const auto count = static_cast<double>(node.operands[0].size());
    for (size_t i = 0; i < input.array.size(); ++i) {
      const double index = input.array[i];
      if (index < 0 || index >= count || index != std::trunc(index))
        throw InputError("{} has {}, and an index is a whole number from 0 to {}", in_quotes(input.label),
                         index, count - 1);
    }
  }
}

}  // namespace

Operation formula_operation() {
  const auto problem_for = [](const Question& question) {
    if (question.choices["ref"].is_null())
      throw InputError("a formula needs its text, as in `ref='x @ w + b'`");
    Definition graph(question);
    NamedValues names;
    for (size_t i = 0; const LabelledArray& input : question.inputs) {
      if (!names.emplace(input.label, graph.inputs()[i++]).second)
        throw InputError("two arrays are named {}", in_quotes(input.label));
    }
    const Value result = read_array_formula(question.choices["ref"].get<std::string>(), graph, names, true);
    check_indices(graph.so_far(), question);
    return graph.problem_as_written({&result, 1});
  };
  return {"formula", {}, 1, {{"ref", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
