#include "experiments/judge/operation.hpp"

namespace ulplab::judge {

Format Question::input_format() const {
  Format common = inputs[0].array.format();
  for (const LabelledArray& input : inputs) common = common_format(common, input.array.format());
  return common;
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
  for (size_t i = 0; const std::string_view label : operation.inputs)
    text += i++ < operation.required ? fmt::format(" {}", label) : fmt::format(" [{}]", label);
  return text;
}

void refuse_shapes(const LabelledArray& a, const LabelledArray& b, std::string_view rule) {
  throw InputError("the shapes do not fit: {} is {} and {} is {}; {}", a.label, shape_text(a.shape), b.label,
                   shape_text(b.shape), worded(rule));
}

}  // namespace ulplab::judge
