#include "experiments/judge/definition.hpp"

#include "experiments/judge/graph_problem.hpp"

namespace ulplab::judge {

namespace {

// Libraries differ on whether a result beyond FP8's range saturates, so that follows the output under test.
bool saturates(const Array& got) {
  bool reaches = false;
  for (size_t i = 0; got.format().bits() == 8 && i < got.size(); ++i) {
    if (!is_finite(got[i])) return false;
    reaches |= magnitude(got[i]) == got.format().max_finite();
  }
  return reaches;
}

// It takes the place of a last step that quantises to that format.
Value saturated(Value x, Format format) {
  graph::Builder& builder = *x.builder;
  if (const graph::Node node = builder.node_of(x); is_quantiser(node.function)) {
    if (node.stored != format) return x;
    x.view.node = builder.whole(x.seen_as(node.operands[0])).view.node;
  }
  const Value below = builder.elementwise(Kind::minimum, {x, builder.constant(format.max_finite())});
  return builder.elementwise(Kind::maximum, {below, builder.constant(-format.max_finite())});
}

}  // namespace

// A mask's format says nothing of the kernel's, and nor does a scale that was saved as f64.
Definition::Definition(const Question& question) : question_(&question) {
  scales_first = question.choices.contains("operands");
  for (const LabelledArray& array : question.inputs) {
    const Format own = array.array.format();
    const Format format = array.extra && own == f64 ? question.input_format() : own;
    inputs_.push_back(input(array.shape, array.whole || array.label == "MASK" ? graph::Type() : format));
  }
}

Axes Definition::axes() const {
  const Json& chosen = question_->choices.at("axis");
  const Axes axes = chosen.is_null() ? Axes() : chosen.get<Axes>();
  for (const i64 axis : axes) {
    if (axis < -x().view.rank() || axis >= x().view.rank())
      throw InputError("there is no axis {}: {} is {}", axis, question_->inputs[0].label,
                       shape_text(x().shape()));
  }
  return graph::resolved(axes, x().shape());
}

Value Definition::along_axes(size_t input) {
  Extents along;
  Extents shape(x().shape().size(), 1);
  for (const i64 axis : axes()) along.push_back(shape[axis] = x().shape()[axis]);
  const Value& value = inputs_.at(input);
  if (value.view.size() == 1) return reshape(value, {});
  if (!same_places(value.shape(), along))
    refuse_shapes(question_->inputs[0], question_->inputs[input],
                  "the second should be " + shape_text(along));
  return reshape(value, shape);
}

void Definition::mistake(std::string name, const Value& result, bool systematic) {
  mistakes_.push_back({std::move(name), systematic, false, whole(result).view.node});
}

void Definition::alternative(std::string name, const Value& result) {
  mistake(std::move(name), result, false);
  mistakes_.back().conforming = true;
}

std::unique_ptr<Problem> Definition::pose(std::span<const Value> outputs, bool as_written) {
  std::vector<int> nodes;
  std::vector<Extents> shapes;
  for (const Value& output : outputs) {
    const auto subject = std::ranges::find(question_->subjects, nodes.size(), &Subject::output);
    const bool clamps = subject != question_->subjects.end() && saturates(subject->got);
    nodes.push_back(whole(clamps ? saturated(output, subject->got.format()) : output).view.node);
    shapes.push_back(output.shape());
  }
  std::vector<int> roots = nodes;
  std::ranges::transform(mistakes_, std::back_inserter(roots), &Mistake::node);
  for (const Subject& subject : question_->subjects) {
    if (subject.output < nodes.size() && subject.got.format() == so_far().nodes[nodes[subject.output]].stored)
      leave_to_output(nodes[subject.output], roots);
  }
  graph::Graph built = finish(roots);
  for (const Subject& subject : question_->subjects) {
    if (!as_written || subject.output >= nodes.size()) continue;
    graph::Node& node = built.nodes[nodes[subject.output]];
    if (node.type && !graph::fits(subject.got.format(), *node.type)) node.last = false;
  }
  auto problem =
      graph_problem(std::move(built), {.outputs = nodes, .mistakes = mistakes_, .lines = lines_}, *question_);
  problem->shapes = std::move(shapes);
  return problem;
}

}  // namespace ulplab::judge
