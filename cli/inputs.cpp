#include "cli/inputs.hpp"

#include "lab/memory.hpp"

namespace ulplab::cli {
namespace {

Reading reading_of(const read::Loaded& loaded) {
  return {loaded.changed, loaded.overflowed, loaded.notes, loaded.raw,
          loaded.guessed, loaded.lossy,      loaded.whole, loaded.boolean};
}

}  // namespace

std::vector<Input> unread(const std::vector<std::string>& arguments) {
  std::vector<Input> inputs(arguments.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].name = arguments[i];
    inputs[i].reading.source = arguments[i] == "-" ? "standard input" : printable(arguments[i]);
    if (read::Argument(arguments[i]).pasted) inputs[i].reading.source = "the pasted numbers";
  }
  return inputs;
}

void check_standard_input(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "-", [](const std::string& text) { return read::Argument(text).path; }) >
      1)
    throw InputError("only one array can come from standard input");
}

Input load_input(const std::string& argument, const read::Options& reading) {
  return input_of(argument, read::load(argument, reading));
}

Input input_of(const std::string& argument, read::Loaded loaded) {
  Input input{.name = argument, .reading = reading_of(loaded)};
  input.reading.source = unread({argument})[0].reading.source;
  input.reading.text_file = loaded.text && !read::Argument(argument).pasted;
  input.tensor = Tensor::of(std::move(loaded.array), loaded.shape);
  return input;
}

compare::Side streamed(const std::string& name, read::Stream stream) {
  const auto shared = std::make_shared<read::Stream>(std::move(stream));
  const auto next = [shared](size_t count, Reading& reading) {
    Array values = shared->next(count);
    reading = reading_of(shared->facts());
    return values;
  };
  return {{{.format = shared->format(), .shape = shared->facts().shape}, name, reading_of(shared->facts())},
          next};
}

std::vector<Input> load_together(const std::vector<std::string>& arguments, const read::Options& reading) {
  std::vector<Input> inputs(arguments.size());
  std::ranges::transform(arguments, inputs.begin(),
                         [&](const std::string& text) { return load_input(text, reading); });
  if (std::ranges::none_of(inputs, [](const Input& input) { return input.tensor.format == f64; }))
    return inputs;
  read::Options wide = reading;
  wide.untyped = f64;
  for (Input& input : inputs) {
    const read::Argument argument(input.name);
    if (input.tensor.format == f64 || input.reading.changed == 0 || argument.stored) continue;
    if (argument.path == "-")
      throw InputError("there is text on standard input, beside an f64 array; give --format");
    input = load_input(input.name, wide);
  }
  return inputs;
}

read::Options as_table(read::Options reading, u64 bytes) {
  reading.whole_table = true;
  reading.check_shape = [bytes](const Extents& shape) {
    require_memory(count_of(shape) * bytes, shape_text(shape));
  };
  return reading;
}

}  // namespace ulplab::cli
