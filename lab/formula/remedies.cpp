#include "lab/formula/remedies.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "lab/text.hpp"

namespace ulplab {
namespace {

bool is_one(const Operand& operand) {
  return std::ranges::count(std::array{"1", "1.", "1.0", "1.f", "1.0f"}, lowercase(operand.text)) > 0;
}

// A step's form, such as "1+erf", and the operand that is not 1.
struct Form {
  std::string name;
  const Operand* other = nullptr;
};

Form form_of(const Step& step) {
  if (step.operands.size() != 2 || (step.operation != "+" && step.operation != "-")) return {};
  if (is_one(step.operands[0])) return {"1" + step.operation, &step.operands[1]};
  return is_one(step.operands[1]) ? Form{step.operation == "+" ? "1+" : "-1+", step.operands.data()} : Form{};
}

// The function of a call, and the f that its name has for a float.
std::pair<std::string, std::string> called(const Step& step) {
  const std::string name = step.operation.substr(step.operation.starts_with("__") ? 2 : 0);
  const bool single = name.ends_with('f') && name != "erf";
  return {name.substr(0, name.size() - (single ? 1 : 0)), single ? "f" : ""};
}

std::optional<std::string> cure(const Step& step, const std::vector<Step>& steps) {
  if (const auto [name, f] = called(step); name == "log" && step.operands[0].step >= 0) {
    const Form form = form_of(steps[step.operands[0].step]);
    if (form.other != nullptr && form.name == "1+") return fmt::format("log1p{}({})", f, form.other->text);
    if (form.other != nullptr && form.name == "1-") return fmt::format("log1p{}(-({}))", f, form.other->text);
  }
  const Form form = form_of(step);
  if (form.other == nullptr || form.other->step < 0) return std::nullopt;
  const Step& call = steps[form.other->step];
  const auto [name, f] = called(call);
  for (const auto& [pattern, replacement] : {std::pair("-1+exp", "expm1{0}({1})"),
                                             {"1-exp", "(-expm1{0}({1}))"},
                                             {"1+erf", "erfc{0}(-({1}))"},
                                             {"1-erf", "erfc{0}({1})"},
                                             {"1+tanh", "(2/(1+exp{0}(-2*({1}))))"},
                                             {"1-tanh", "(2/(1+exp{0}(2*({1}))))"},
                                             {"1-cos", "(2*sin{0}(({1})/2)*sin{0}(({1})/2))"}}) {
    if (form.name + name == pattern) return fmt::format(fmt::runtime(replacement), f, call.operands[0].text);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> remedies(std::string_view text, const std::vector<Step>& steps) {
  std::vector<std::string> texts;
  for (const Step& step : steps) {
    if (const auto other = cure(step, steps))
      texts.push_back(std::string(text).replace(step.begin, step.text.size(), *other));
  }
  return texts;
}

}  // namespace ulplab
