#include "experiments/judge/operation.hpp"

namespace ulplab::judge {

std::optional<size_t> Question::find(std::string_view label) const {
  const auto found = std::ranges::find(inputs, label, &LabelledArray::label);
  return found == inputs.end() ? std::nullopt : std::optional<size_t>(found - inputs.begin());
}

Format Question::input_format() const {
  std::optional<Format> common;
  for (const LabelledArray& input : inputs) {
    const Format own = input.extra || !is_working(input.array.format()) ? f32 : input.array.format();
    if (!input.whole) common = common_format(common.value_or(own), own);
  }
  return common.value_or(f64);
}

bool Operation::takes(const std::string& choice) const {
  static constexpr auto general = std::to_array<std::string_view>(
      {"like", "operands", "accumulate", "promote", "memory", "work_limit", "suspects"});
  return choices.contains(choice) ||
         std::ranges::count(more_choices, choice) + std::ranges::count(general, choice) > 0;
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> made(operation_makers.size());
    std::ranges::transform(operation_makers, made.begin(), [](auto make) { return make(); });
    return made;
  }();
  return all;
}

std::string usage_of(const Operation& operation) {
  std::string text(operation.name);
  if (operation.inputs.empty()) text += " NAME=ARRAY...";
  for (size_t i = 0; const std::string_view label : operation.inputs)
    text += i++ < operation.required ? fmt::format(" {}", label) : fmt::format(" [{}]", label);
  return text;
}

void refuse_shapes(const LabelledArray& a, const LabelledArray& b, std::string_view rule) {
  throw InputError("the shapes do not fit: {} is {} and {} is {}; {}", a.label, shape_text(a.shape), b.label,
                   shape_text(b.shape), worded(rule));
}

Extents common_shape(const LabelledArray& a, const Extents& of_a, const LabelledArray& b,
                     const Extents& of_b) {
  const std::optional<Extents> shape = graph::common_shape(of_a, of_b);
  if (!shape) refuse_shapes(a, b, "they do not broadcast together");
  return *shape;
}

}  // namespace ulplab::judge
