// What a file in operations/ defines. The build lists those files in operation_list.hpp.
#pragma once

#include <operation_list.hpp>

#include "experiments/judge/problem.hpp"
#include "experiments/settings.hpp"

namespace ulplab::judge {

// The labels of the arrays that a product may take by option, after its own.
inline constexpr auto extra_labels = std::to_array<std::string_view>(
    {"SCALE_A", "SCALE_B", "GLOBAL_SCALE_A", "GLOBAL_SCALE_B", "ORIGINAL_A", "ORIGINAL_B"});

struct LabelledArray {
  std::string label;
  Array array;
  Extents shape;
  bool whole = false;  // It counts or chooses, and has no precision of its own.
  bool boolean = false;
  bool extra = false;
  const std::byte* on_gpu = nullptr;  // The same bytes, if the GPU has them already.
};

// Evaluates a traced reference's opaque step of this index. Its operands and its result are f64.
using OpaqueSteps = std::function<Tensor(size_t index, std::span<const Tensor> operands)>;

struct Question {
  std::vector<LabelledArray> inputs;
  Json choices;  // The options that were given, and the defaults of the operation's own.
  Settings settings;
  OpaqueSteps opaque;

  // Where libraries differ and no option says, an operation follows the output under test.
  std::span<const Subject> subjects;

  // The place of the input with that label.
  [[nodiscard]] std::optional<size_t> find(std::string_view label) const;

  // The narrowest working format that holds all that have one. An extra counts as f32.
  [[nodiscard]] Format input_format() const;
};

struct Operation {
  std::string_view name;
  std::vector<std::string_view> inputs;  // Their labels. With none, the user names them.
  size_t required;
  Json choices;  // Its options that a record always has, with their defaults,
  std::unique_ptr<Problem> (*problem_for)(const Question& question);
  std::vector<std::string_view> more_choices;  // and its others.
  bool takes_extras = false;

  [[nodiscard]] bool takes(const std::string& choice) const;
};

const std::vector<Operation>& operations();

// Such as "layernorm X [WEIGHT] [BIAS]".
std::string usage_of(const Operation& operation);

// An InputError that names both shapes, and then the rule that they break.
[[noreturn]] void refuse_shapes(const LabelledArray& a, const LabelledArray& b, std::string_view rule);

// Of a part of each, or else that error.
Extents common_shape(const LabelledArray& a, const Extents& of_a, const LabelledArray& b,
                     const Extents& of_b);

}  // namespace ulplab::judge
