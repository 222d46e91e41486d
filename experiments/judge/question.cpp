#include "experiments/judge/question.hpp"

namespace ulplab::judge {

namespace {

bool is_valid(const std::string& key, const Json& value) {
  if (key == "axis")
    return value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_number_integer);
  if (key == "causal" || key == "transpose_b") return value.is_boolean();
  if (key == "ref") return value.is_string();
  return value.is_number() && is_finite(value.get<double>()) && (key == "scale" || value >= 0);
}

}  // namespace

const Operation& check(const Options& options) {
  const Operation& operation = choose_from("operation", options.operation, operations());
  if (options.inputs.size() < operation.required || options.inputs.size() > operation.inputs.size())
    throw InputError("{} given, but the usage is: judge {} `got` OUTPUT",
                     counted(options.inputs.size(), "input"), usage_of(operation));
  for (const auto& [key, value] : options.choices.items()) {
    if (!operation.choices.contains(key))
      throw InputError("{} does not apply to {}", worded("`" + key + "`"), operation.name);
    if (value != operation.choices[key] && !is_valid(key, value))
      throw InputError(
          "{} cannot be {}", worded("`" + key + "`"),
          in_quotes(value.is_number_float() ? fmt::to_string(value.get<double>()) : value.dump()));
  }
  return operation;
}

std::unique_ptr<Setup> set_up(const Options& options, const Settings& settings) {
  const Operation& operation = check(options);
  auto setup = std::make_unique<Setup>(Setup{{{}, operation.choices, settings}});
  Question& question = setup->question;
  question.choices.update(options.choices);
  Json& params = setup->provenance.params;
  params["op"] = operation.name;
  size_t shaped = 0;
  for (size_t i = 0; Input input : options.inputs) {
    const std::string label(operation.inputs[i]);
    if (input.tensor.size() == 0) throw InputError("{} is empty", label);
    if (input.reading.raw && shaped < options.shapes.size()) reshape(input, options.shapes[shaped++], label);
    if (input.tensor.shape.empty()) input.tensor.shape = {1};
    // A mask's -inf is no value to be rounded to NaN.
    const bool kept = label == "MASK" && settings.format && !settings.format->has_infinity();
    question.inputs.push_back(
        {label,
         setup->provenance.take(input, kept ? std::nullopt : settings.format, input_keys.at(i++), label),
         input.tensor.shape});
  }
  if (shaped < options.shapes.size())
    throw InputError("each `shape` is for the next input of raw bytes, and there is none left");
  params["stored"] = name_of(question.input_format());
  params.update(question.choices);
  if (shaped > 0) params["shapes"] = options.shapes;
  params.update(tolerance_json(options.tolerance));
  setup->problem = operation.problem_for(question);
  return setup;
}

}  // namespace ulplab::judge
