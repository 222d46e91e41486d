// What a file in operations/ defines. The build lists those files in operation_list.hpp.
#pragma once

#include <operation_list.hpp>

#include "experiments/judge/problem.hpp"
#include "experiments/settings.hpp"

namespace ulplab::judge {

struct LabelledArray {
  std::string label;
  Array array;
  Extents shape;
};

struct Question {
  std::vector<LabelledArray> inputs;
  Json choices;  // The operation's options, each with its value or its default.
  Settings settings;

  // The narrowest format that holds them all.
  [[nodiscard]] Format input_format() const;
};

struct Operation {
  std::string_view name;
  std::vector<std::string_view> inputs;  // Their labels.
  size_t required;
  Json choices;  // The options that it takes, with their defaults.
  std::unique_ptr<Problem> (*problem_for)(const Question& question);
};

const std::vector<Operation>& operations();

// Such as "layernorm X [WEIGHT] [BIAS]".
std::string usage_of(const Operation& operation);

// An InputError that names both shapes, and then the rule that they break.
[[noreturn]] void refuse_shapes(const LabelledArray& a, const LabelledArray& b, std::string_view rule);

}  // namespace ulplab::judge
