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
  using std::ranges::all_of, std::ranges::any_of;
  const auto shows_f64 = [](const Input& got) { return got.reading.guessed && got.tensor.format == f64; };
  const auto changed = [](const Input& input) { return input.reading.guessed && input.reading.changed > 0; };
  const auto piped = [](const Input& input) { return read::Argument(input.name).path == "-"; };
  const bool untyped = all_of(options.inputs, &Reading::guessed, &Input::reading);
  if (!(untyped || any_of(options.inputs, changed)) || !any_of(options.outputs, shows_f64)) return false;
  if (untyped && any_of(options.inputs, &Reading::lossy, &Input::reading) &&
      all_of(options.outputs, shows_f64) && !any_of(options.inputs, piped))
    return true;
  throw InputError(
      "--got has digits that no f32 prints, and the inputs do not say what they are; give --format f64, or "
      "--format f32 to round it");
}

}  // namespace

void load_for_judge(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                    read::Options reading, judge::Options& options) {
  reading = as_table(reading, 64);
  options.inputs = load_together(inputs, reading);
  Format stored = options.inputs[0].tensor.format;
  for (const Input& input : options.inputs) stored = common_format(stored, input.tensor.format);
  for (const std::string& text : outputs) options.outputs.push_back(load_output(text, stored, reading));
  if (stored != f64 && inputs_are_f64(options)) {
    reading.untyped = f64;
    options.inputs = load_together(inputs, reading);
  }
  // As numpy.loadtxt has it, a file of one column is a list.
  for (Input& input : options.inputs) {
    if (input.reading.text_file && input.tensor.shape == Extents{input.tensor.size(), 1})
      input.tensor.shape.pop_back();
  }
}

}  // namespace ulplab::cli
