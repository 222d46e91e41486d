#include "experiments/judge/question.hpp"

#include <map>

namespace ulplab::judge {

namespace {

bool is_valid(const std::string& key, const Json& value) {
  static const std::map<std::string, std::vector<std::string>> words{
      {"like", {"rounded", "fused", "eager"}},
      {"operands", {"f64", "f32", "tf32", "f16", "bf16", "e4m3", "e5m2"}},
      {"accumulate", {"f64", "f32", "f16", "bf16"}},
      {"causal_align", {"top-left", "bottom-right"}},
      {"masked_rows", {"zero", "nan"}},
      {"reduction", {"none", "mean", "sum"}}};
  if (words.contains(key) && value.is_string()) choose(key, value.get<std::string>(), words.at(key));
  if (words.contains(key) || key == "ref") return value.is_string();
  if (key == "axis")
    return value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_number_integer);
  if (key == "causal" || key == "transpose_b") return value.is_boolean();
  if (key == "graph") return value.is_object();
  if (key == "suspects")
    return value.is_object() &&
           std::ranges::all_of(value, [](const Json& text) { return text.is_string() || text.is_null(); });
  if (!value.is_number() || !is_finite(value.get<double>())) return false;
  return key == "scale" || (key == "ddof" || key == "eps" ? value >= 0 : value > 0);
}

// Scales that are integers, or such a factor beside the scales of MX or NVFP4. Beside wider ones it is int8.
bool is_unread_codes(const Options& options, size_t input) {
  const auto is_scale = [&](size_t k) {
    return is_extra(options, k) && options.labels[k].starts_with("SCALE");
  };
  const auto is_whole_array = [&](size_t k) {
    return options.inputs[k].reading.whole && options.inputs[k].tensor.size() > 1;
  };
  if (input >= 2) return is_scale(input) && is_whole_array(input);
  for (size_t k = 2; k < options.inputs.size(); ++k) {
    if (is_scale(k) && options.labels[k].back() == "AB"[input] && options.inputs[k].tensor.format.bits() == 8)
      return is_whole_array(input);
  }
  return false;
}

}  // namespace

const Operation& check(const Options& options) {
  const Operation& operation = choose_from("operation", options.operation, operations());
  const size_t most = operation.inputs.empty() ? options.labels.size() : operation.inputs.size();
  size_t count = options.inputs.size();
  for (; count > 0 && is_extra(options, count - 1); --count) {
    if (!operation.takes_extras)
      throw InputError("{} does not apply to {}", worded("`" + lowercase(options.labels[count - 1]) + "`"),
                       operation.name);
  }
  if (count < operation.required || count > most)
    throw InputError("{} given, but the usage is: judge {} `got` OUTPUT", counted(count, "input"),
                     usage_of(operation));
  for (const auto& [key, value] : options.choices.items()) {
    if (!operation.takes(key))
      throw InputError("{} does not apply to {}", worded("`" + key + "`"), operation.name);
    if (!(operation.choices.contains(key) && value == operation.choices[key]) && !is_valid(key, value))
      throw InputError(
          "{} cannot be {}", worded("`" + key + "`"),
          in_quotes(value.is_number_float() ? fmt::to_string(value.get<double>()) : value.dump()));
  }
  return operation;
}

bool is_extra(const Options& options, size_t input) {
  return input < options.labels.size() && std::ranges::count(extra_labels, options.labels[input]) > 0 &&
         !choose_from("operation", options.operation, operations()).inputs.empty();
}

bool is_whole(const Options& options, size_t input) {
  if (is_extra(options, input)) return false;
  const Operation& operation = choose_from("operation", options.operation, operations());
  const Reading& reading = options.inputs[input].reading;
  if (!operation.inputs.empty())
    return operation.inputs.at(input) == "MASK" ? reading.boolean
                                                : operation.inputs[input] == "TARGET" && reading.whole;
  // A formula of nothing but integers is one of numbers that happen to be whole.
  return reading.whole &&
         (operation.takes("graph") || !std::ranges::all_of(options.inputs, &Reading::whole, &Input::reading));
}

Format stored_format(const Options& options) {
  std::optional<Format> common;
  for (size_t i = 0; const Input& input : options.inputs) {
    const Format own = is_extra(options, i) || !is_working(input.tensor.format) ? f32 : input.tensor.format;
    if (!is_whole(options, i++)) common = common_format(common.value_or(own), own);
  }
  return common.value_or(f64);
}

const std::byte* already_on_gpu(const Tensor& tensor, const Array& values, const Settings& settings) {
  if (!settings.device.gpu || tensor.gpu != settings.device.gpu->index || tensor.size() < 2) return nullptr;
  const std::vector<Axis> axes = tensor.axes();
  const bool same = tensor.format == values.format() && storage_of(tensor.format) == tensor.format &&
                    axes.size() == 1 && axes[0].stride == 1;
  return same ? static_cast<const std::byte*>(tensor.data) : nullptr;
}

Setup set_up(const Options& options, const Settings& settings) {
  const Operation& operation = check(options);
  Setup setup{{{}, operation.choices, settings, options.opaque}};
  Question& question = setup.question;
  question.choices.update(options.choices);
  Json& params = setup.provenance.params;
  params["op"] = operation.name;
  size_t shaped = 0;
  for (Input input : options.inputs) {
    const size_t i = question.inputs.size();
    const bool extra = is_extra(options, i);
    const std::string label =
        operation.inputs.empty() || extra ? options.labels[i] : std::string(operation.inputs[i]);
    if (is_unread_codes(options, i))
      throw InputError(
          "{} has integers. If they are codes, say of what: add @e8m0, @e4m3 or @e2m1x2 to a file's name, or "
          "in Python give ulplab.stored(codes, \"e8m0\")",
          label);
    if (input.tensor.size() == 0) throw InputError("{} is empty", label);
    if (input.reading.raw && shaped < options.shapes.size()) reshape(input, options.shapes[shaped++], label);
    if (input.tensor.shape.empty() && !operation.inputs.empty()) input.tensor.shape = {1};
    const bool boolean = input.reading.boolean;
    const bool whole = is_whole(options, i);
    // A mask's -inf is no value to be rounded to NaN.
    const bool kept = whole || extra || label == "TARGET" ||
                      (label == "MASK" && settings.format && !settings.format->has_infinity());
    question.inputs.push_back(
        {label, setup.provenance.take(input, kept ? std::nullopt : settings.format, input_keys(i), label),
         input.tensor.shape, whole, boolean, extra});
    question.inputs.back().on_gpu = already_on_gpu(input.tensor, question.inputs.back().array, settings);
  }
  if (shaped < options.shapes.size())
    throw InputError("each `shape` is for the next input of raw bytes, and there is none left");
  params["stored"] = name_of(question.input_format());
  params.update(question.choices);
  params.erase("graph");  // The record's options have it once.
  if (shaped > 0) params["shapes"] = options.shapes;
  params.update(tolerance_json(options.tolerance));
  return setup;
}

}  // namespace ulplab::judge
