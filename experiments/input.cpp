#include "experiments/input.hpp"

namespace ulplab {
namespace {

Array rounded(const Array& given, Format format, Reading& reading) {
  Array values = given.in(format);
  for (size_t i = 0; i < given.size(); ++i) {
    reading.changed += static_cast<u64>(given[i] != values[i] && !is_nan(given[i]));
    reading.overflowed += static_cast<u64>(is_finite(given[i]) && !is_finite(values[i]));
  }
  return values;
}

}  // namespace

Json Input::json(std::string_view label) const {
  Json json{{"shape", tensor.shape},
            {"changed", reading.changed},
            {"overflowed", reading.overflowed},
            {"notes", reading.notes},
            {"format", name_of(tensor.format)}};
  if (!label.empty()) json["label"] = label;
  if (reading.guessed) json["guessed"] = true;
  if (reading.whole) json["whole"] = true;
  if (reading.boolean) json["boolean"] = true;
  return json;
}

Keys input_keys(size_t index) {
  const std::string number = index == 0 ? "" : std::to_string(index + 1);
  return {"input" + number, "hash" + number};
}

std::vector<Keys> keys_in(const Json& params) {
  std::vector<Keys> found;
  while (params.contains(input_keys(found.size()).name)) found.push_back(input_keys(found.size()));
  for (const Keys& keys : {rhs_keys(), start_keys()}) {
    if (params.contains(keys.name)) found.push_back(keys);
  }
  return found;
}

void reshape(Input& input, const Extents& shape, std::string_view label) {
  if (count_of(shape) != input.tensor.size())
    throw InputError("the shapes do not fit: {} has {}, and `shape` is {}", label,
                     counted(input.tensor.size(), "value"), shape_text(shape));
  input.tensor.shape = shape;
}

void round_input(Input& input, Format format) {
  if (format == input.tensor.format) return;
  input.tensor =
      Tensor::of(rounded(on_host(input.tensor).values(), format, input.reading), input.tensor.shape);
}

void narrow_if_exact(Input& input, Format format) {
  if (format.precision() >= input.tensor.format.precision()) return;
  if (const Array values = on_host(input.tensor).values(); values.holds_only(format))
    input.tensor = Tensor::of(values.in(format), input.tensor.shape);
}

Format working_format(Input& input, std::optional<Format> asked) {
  if (asked || is_working(input.tensor.format)) return asked.value_or(input.tensor.format);
  input.reading.notes.push_back(fmt::format("widened exactly from {} to f32", name_of(input.tensor.format)));
  return f32;
}

Array Provenance::take(Input input, std::optional<Format> format, const Keys& keys, std::string_view label) {
  Array values = on_host(input.tensor).values();
  if (format && format != values.format()) {
    values = rounded(values, *format, input.reading);
    input.tensor.format = *format;
  }
  params[keys.name] = input.name;
  params[keys.hash] = hash_text(values.hash());
  inputs.push_back(input.json(label));
  return values;
}

}  // namespace ulplab
