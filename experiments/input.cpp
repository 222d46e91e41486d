#include "experiments/input.hpp"

namespace ulplab {

Json Input::json(std::string_view label) const {
  Json json{{"shape", tensor.shape},
            {"changed", reading.changed},
            {"overflowed", reading.overflowed},
            {"notes", reading.notes},
            {"format", name_of(tensor.format)}};
  if (!label.empty()) json["label"] = label;
  if (reading.guessed) json["guessed"] = true;
  return json;
}

void reshape(Input& input, const Extents& shape, std::string_view label) {
  if (count_of(shape) != input.tensor.size())
    throw InputError("the shapes do not fit: {} has {}, and `shape` is {}", label,
                     counted(input.tensor.size(), "value"), shape_text(shape));
  input.tensor.shape = shape;
}

Array Provenance::take(Input input, std::optional<Format> format, Keys keys, std::string_view label) {
  Array values = on_host(input.tensor).values();
  if (format && format != values.format()) {
    const Array given = std::exchange(values, values.in(*format));
    for (size_t i = 0; i < given.size(); ++i) {
      input.reading.changed += static_cast<u64>(given[i] != values[i] && !is_nan(given[i]));
      input.reading.overflowed += static_cast<u64>(is_finite(given[i]) && !is_finite(values[i]));
    }
    input.tensor.format = *format;
  }
  params[keys.name] = input.name;
  params[keys.hash] = hash_text(values.hash());
  inputs.push_back(input.json(label));
  return values;
}

}  // namespace ulplab
