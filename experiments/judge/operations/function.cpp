// A function that Python has traced. docs/record.md describes its graph, which a record may also supply.
#include "experiments/judge/array_formula.hpp"
#include "experiments/judge/definition.hpp"
#include "lab/number_text.hpp"

namespace ulplab::judge {
namespace {

// [step, offset, shape, strides]
Value viewed(const Json& view, const std::vector<Value>& steps, Definition& graph) {
  const Value& step = steps.at(view.at(0));
  const graph::View seen{step.view.node, view.at(1), view.at(2), view.at(3)};
  const auto is_moderate = [](i64 stride) {
    return stride >= -i64{array_limit} && stride <= i64{array_limit};
  };
  const bool sound = seen.shape.size() == seen.strides.size() && seen.size() - 1 < array_limit &&
                     is_moderate(seen.offset) && std::ranges::all_of(seen.strides, is_moderate) &&
                     std::ranges::all_of(seen.axes(), [](Axis axis) {
                       return axis.extent - 1 <= array_limit / (std::abs(axis.stride) | 1);
                     });
  if (!sound || seen.reach().first < 0 ||
      std::cmp_greater_equal(seen.reach().second, graph.node_of(step).size()))
    throw InputError("the graph has a view that lies outside its step");
  return step.seen_as(seen);
}

Value step_of(const Json& step, const std::vector<Value>& steps, Definition& graph) {
  const graph::Type type = step.at("type").is_null() ? graph::Type() : format_named(step.value("type", ""));
  if (step.contains("number")) {
    const auto number = [&] { return graph.constant(figure_value(step["number"])); };
    return type ? graph.beside(number(), type) : graph.one_step(type, number);
  }
  std::vector<Value> operands;
  for (const Json& view : step.at("of")) operands.push_back(viewed(view, steps, graph));
  if (step.contains("opaque"))
    return graph.opaque(steps.size(), step["opaque"], operands, step.at("shape"), type);
  NamedValues names;
  for (char name = 'a'; const Value& operand : operands) names.emplace(std::string(1, name++), operand);
  const Value result = graph.one_step(
      type, [&] { return read_array_formula(step.at("formula").get<std::string>(), graph, names, false); });
  if (step.value("convolves", false)) graph.node_of(result).convolves = true;
  const bool is_iota = graph.node_of(result).kind == Kind::iota && operands.empty();
  return is_iota ? result : graph.whole(result);
}

Json line_of(const Json& step, const Json& graph) {
  if (!step.contains("line")) return {};
  const Json& line = graph.at("lines").at(step["line"].get<size_t>());
  return {{"file", line.at("file").get<std::string>()},
          {"line", line.at("line").get<u64>()},
          {"code", line.at("code").get<std::string>()},
          {"backward", line.at("backward").get<bool>()}};
}

std::unique_ptr<Problem> pose_function(const Question& question) {
  if (!question.choices.contains("graph"))
    throw InputError("a function is traced from Python, by ulplab.judge");
  try {
    Definition graph(question);
    std::vector<Value> steps = graph.inputs();
    graph.attribute({});
    for (const Json& step : question.choices["graph"].at("steps")) {
      steps.push_back(step_of(step, steps, graph));
      graph.attribute(line_of(step, question.choices["graph"]));
    }
    std::vector<Value> results;
    for (const Json& view : question.choices["graph"].at("results"))
      results.push_back(viewed(view, steps, graph));
    return graph.problem_as_written(results);
  } catch (const Json::exception& error) {
    throw InputError("the graph is damaged: {}", error.what());
  } catch (const std::out_of_range&) {
    throw InputError("the graph is damaged: a step uses one that is not before it");
  }
}

}  // namespace

Operation function_operation() { return {"function", {}, 1, {{"ref", nullptr}}, pose_function, {"graph"}}; }

}  // namespace ulplab::judge
