#include "cli/judge_inputs.hpp"

namespace ulplab::cli {
namespace {

// `stored` is the inputs' format.
Input load_output(const std::string& text, Format stored, read::Options reading) {
  const read::Argument argument(text);
  std::optional<Format> asked = std::exchange(reading.format, std::nullopt);
  reading.untyped = asked.value_or(stored == f64 ? f64 : f32);
  reading.under_test = true;
  reading.untyped_is_named = asked.has_value();
  if (!asked && argument.pasted) asked = stored;
  Input got = load_input(text, reading);
  if (asked && (got.reading.raw || !argument.stored)) narrow_if_exact(got, *asked);
  return got;
}

// Whether outputs whose digits show f64 mean that the inputs, which were only guessed to be f32, are f64 too.
// If the inputs' digits do not say, it asks.
bool inputs_are_f64(const judge::Options& options) {
  const std::vector<Input>& inputs = options.inputs;
  using std::ranges::all_of, std::ranges::any_of;
  const auto shows_f64 = [](const Input& got) { return got.reading.guessed && got.tensor.format == f64; };
  const auto changed = [](const Input& input) { return input.reading.guessed && input.reading.changed > 0; };
  const auto piped = [](const Input& input) { return read::Argument(input.name).path == "-"; };
  const bool untyped = all_of(inputs, &Reading::guessed, &Input::reading);
  if (!(untyped || any_of(inputs, changed)) || !any_of(options.outputs, shows_f64)) return false;
  if (untyped && any_of(inputs, &Reading::lossy, &Input::reading) && all_of(options.outputs, shows_f64) &&
      !any_of(inputs, piped))
    return true;
  throw InputError(
      "--got has digits that no f32 prints, and the inputs do not say what they are; give --format f64, or "
      "--format f32 to round it");
}

}  // namespace

void load_for_judge(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                    read::Options reading, judge::Options& options) {
  const judge::Operation& operation = judge::check(options);
  reading = as_table(reading, 64);
  reading.booleans = operation.inputs.empty() || operation.inputs.back() == "MASK";
  // Classes, the last input, are numbers that no working format may round.
  const bool has_target = !operation.inputs.empty() && operation.inputs.back() == "TARGET";
  std::vector<std::string> values(inputs.begin(), inputs.end() - (has_target ? 1 : 0));
  while (!values.empty() && judge::is_extra(options, values.size() - 1)) values.pop_back();
  options.inputs = load_together(values, reading);
  const bool has_extras = !has_target && values.size() < inputs.size();
  const Format stored =
      has_extras ? common_format(f32, judge::stored_format(options)) : judge::stored_format(options);
  // With scales, FP8 is the format of the codes alone.
  read::Options of_outputs = reading;
  if (has_extras && reading.format.value_or(f32).bits() == 8) of_outputs.format.reset();
  for (const std::string& text : outputs) options.outputs.push_back(load_output(text, stored, of_outputs));
  if (stored != f64 && inputs_are_f64(options)) {
    reading.untyped = f64;
    options.inputs = load_together(values, reading);
  }
  if (stored == f64 || has_target) reading.untyped = stored == f64 ? f64 : f32;
  reading.format.reset();
  for (const std::string& text : std::span(inputs).subspan(values.size()))
    options.inputs.push_back(load_input(text, reading));
  // As numpy.loadtxt has it, a file of one column is a list.
  for (Input& input : options.inputs) {
    if (input.reading.text_file && input.tensor.shape == Extents{input.tensor.size(), 1})
      input.tensor.shape.pop_back();
  }
}

}  // namespace ulplab::cli
