#include "experiments/judge/product.hpp"

#include "experiments/measure/distance.hpp"
#include "lab/graph/scaled.hpp"

namespace ulplab::judge {
namespace {

// With `originals`, each factor that has one gives way to it.
std::unique_ptr<Problem> pose_product(const Question& question, bool transposed_b, bool originals,
                                      const std::function<Value(Definition&, const Value&)>& finish) {
  Definition graph(question);
  const auto extra = [&](const std::string& label) {
    const std::optional<size_t> place = question.find(label);
    return place ? std::optional(graph.inputs()[*place]) : std::nullopt;
  };
  const auto factor = [&](size_t k, const std::string& side) -> graph::Quantised {
    const LabelledArray& own = question.inputs[k];
    const std::optional<size_t> original = question.find("ORIGINAL_" + side);
    if (original && question.inputs[*original].shape != own.shape)
      refuse_shapes(own, question.inputs[*original], "an original has the shape of its quantised values");
    if (original && originals) return {own.label, graph.inputs()[*original]};
    return {own.label, graph.inputs()[k], extra("SCALE_" + side), extra("GLOBAL_SCALE_" + side)};
  };
  const graph::Quantised a = factor(0, "A");
  const graph::Quantised b = factor(1, "B");
  if (!a.scales && !a.global && !b.scales && !b.global)
    return graph.problem(
        finish(graph, graph.matmul(a.values, transposed_b ? transposed(b.values) : b.values)));
  const auto [product, blocks] = scaled_matmul(a, b, transposed_b);
  std::unique_ptr<Problem> problem = graph.problem(finish(graph, product));
  if (a.scales) problem->details["blocks"][a.name] = blocks[0];
  if (b.scales) problem->details["blocks"][b.name] = blocks[1];
  return problem;
}

std::vector<double> estimates_of(Problem& problem) {
  std::vector<double> values;
  for (const Part& part : problem.parts(std::array{size_t{0}})) {
    const Placed<DoubleDouble> truths = problem.enclose(part, Fineness::quick)[0].fetched();
    std::ranges::transform(truths.values(), std::back_inserter(values), &DoubleDouble::high);
  }
  return values;
}

}  // namespace

std::unique_ptr<Problem> product_problem(const Question& question, bool transposed_b,
                                         const std::function<Value(Definition&, const Value&)>& finish) {
  const auto pose = [&](bool originals) { return pose_product(question, transposed_b, originals, finish); };
  std::unique_ptr<Problem> problem = pose(false);
  const Array& got = question.subjects[0].got;
  if ((!question.find("ORIGINAL_A") && !question.find("ORIGINAL_B")) ||
      got.size() != count_of(problem->shapes[0]))
    return problem;
  const std::vector<double> stored = estimates_of(*pose(false));
  const std::vector<double> original = estimates_of(*pose(true));
  problem->details["relative_l2"] = {{"kernel", relative_distance(got, stored)},
                                     {"quantisation", relative_distance(stored, original)},
                                     {"both", relative_distance(got, original)}};
  return problem;
}

}  // namespace ulplab::judge
