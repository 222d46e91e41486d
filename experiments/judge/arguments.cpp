#include "experiments/judge/arguments.hpp"

#include "experiments/arrays/output.hpp"
#include "lab/memory.hpp"

namespace ulplab::judge {
namespace {

Json choices_for(const Operation& operation, const Json& given) {
  Json choices = operation.choices;
  for (const auto& [key, value] : given.items()) {
    if (!choices.contains(key)) {
      std::string option = key;
      std::ranges::replace(option, '_', '-');
      throw InputError("--{} does not apply to {}", option, operation.name);
    }
    choices[key] = value;
  }
  return choices;
}

// Text has no type of its own, so beside an f64 array it is read as that.
std::vector<read::Loaded> read_inputs(const Operation& operation, const std::vector<std::string>& texts,
                                      read::Options reading) {
  std::vector<read::Loaded> arrays;
  arrays.reserve(texts.size());
  for (const std::string& text : texts) arrays.push_back(read::load(text, reading));
  const auto wide = [](const read::Loaded& loaded) { return loaded.array.format() == f64; };
  if (std::ranges::none_of(arrays, wide)) return arrays;
  reading.untyped = f64;
  for (size_t i = 0; i < texts.size(); ++i) {
    const read::Argument argument(texts[i]);
    if (wide(arrays[i]) || arrays[i].changed == 0 || argument.stored) continue;
    if (argument.path == "-")
      throw InputError("{} is text on standard input, beside an f64 array; give --format",
                       operation.inputs[i]);
    arrays[i] = read::load(texts[i], reading);
  }
  return arrays;
}

read::Options as_table(read::Options reading) {
  reading.whole_table = true;
  reading.check_shape = [](const Extents& shape) { require_memory(count_of(shape) * 64, shape_text(shape)); };
  return reading;
}

}  // namespace

std::unique_ptr<Posed> pose(const Options& options, const Settings& settings) {
  const Operation& operation = choose_from("operation", options.operation, operations());
  if (options.inputs.size() < operation.required || options.inputs.size() > operation.inputs.size())
    throw InputError("{} given, but the usage is: judge {} --got OUTPUT",
                     counted(options.inputs.size(), "input"), usage_of(operation));
  auto posed = std::make_unique<Posed>(Posed{{{}, choices_for(operation, options.choices), settings}});
  Json& params = posed->provenance.params;
  params["op"] = operation.name;
  read::Options reading = as_table(options.reading);
  reading.format = settings.format;
  size_t shaped = 0;
  for (size_t i = 0; read::Loaded& loaded : read_inputs(operation, options.inputs, reading)) {
    const std::string label(operation.inputs[i]);
    if (loaded.array.size() == 0) throw InputError("{} is empty", label);
    if (loaded.raw && shaped < options.shapes.size())
      loaded.shape = stated_shape(options.shapes[shaped++], loaded.array.size(), label);
    // As numpy.loadtxt has it, a file of one column is a list.
    const bool column = loaded.text && !read::Argument(options.inputs[i]).pasted &&
                        loaded.shape == Extents{loaded.array.size(), 1};
    if (column || loaded.shape.empty()) loaded.shape = {loaded.array.size()};
    params[input_keys.at(i).first] = options.inputs[i];
    params[input_keys.at(i++).second] = hash_text(loaded.array);
    posed->guessed += static_cast<size_t>(loaded.guessed);
    posed->changed |= loaded.guessed && loaded.changed > 0;
    posed->lossy |= loaded.guessed && loaded.lossy;
    posed->provenance.inputs.push_back(reading_json(label, loaded));
    posed->question.inputs.push_back({label, std::move(loaded.array), loaded.shape});
  }
  if (shaped < options.shapes.size())
    throw InputError("each --shape is for the next input of raw bytes, and there is none left");
  params["stored"] = name_of(posed->question.input_format());
  params.update(posed->question.choices);
  if (shaped > 0) params["shapes"] = options.shapes;
  if (options.tolerance)
    params.update({{"rtol", figure(options.tolerance->rtol)}, {"atol", figure(options.tolerance->atol)}});
  posed->problem = operation.pose(posed->question);
  return posed;
}

bool inputs_are_f64(const Posed& posed, std::span<const read::Loaded> outputs, const Options& options) {
  const auto shows_f64 = [](const read::Loaded& got) { return got.guessed && got.array.format() == f64; };
  const bool untyped = posed.guessed == options.inputs.size();
  if (options.recorded_format || posed.question.input_format() == f64 || !(untyped || posed.changed) ||
      std::ranges::none_of(outputs, shows_f64))
    return false;
  const auto piped = [](const std::string& text) { return read::Argument(text).path == "-"; };
  if (untyped && posed.lossy && std::ranges::all_of(outputs, shows_f64) &&
      std::ranges::none_of(options.inputs, piped))
    return true;
  throw InputError(
      "--got has digits that no f32 prints, and the inputs do not say what they are; give --format f64, or "
      "--format f32 to round it");
}

read::Loaded read_output(const std::string& text, const Posed& posed, const Options& options) {
  std::optional<Format> asked = posed.question.settings.format;
  read::Options reading = options.reading;
  reading.untyped =
      options.recorded_format.value_or(asked.value_or(posed.question.input_format() == f64 ? f64 : f32));
  reading.under_test = !options.recorded_format;
  reading.untyped_is_named = asked.has_value();
  if (!asked && read::Argument(text).pasted) asked = posed.question.input_format();
  read::Loaded got = read::load(text, as_table(reading));
  const Extents& shape = posed.problem->placement.shape;
  if (got.raw ? got.array.size() != count_of(shape) : !same_places(got.shape, shape)) {
    throw InputError("the shapes do not fit: --got {} is {}, and the {} of {} is {}", in_quotes(text),
                     shape_text(got.shape), posed.provenance.params.value("op", ""),
                     shape_text(posed.question.inputs[0].shape),
                     shape.empty() ? "one value" : shape_text(shape));
  }
  if (asked && (got.raw || !read::Argument(text).stored) &&
      asked->precision() < got.array.format().precision() && got.array.holds_only(*asked))
    got.array = got.array.in(*asked);
  return got;
}

}  // namespace ulplab::judge
