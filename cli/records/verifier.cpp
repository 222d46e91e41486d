#include "cli/records/verifier.hpp"

#include "cli/array_experiment.hpp"
#include "experiments/measure/results.hpp"
#include "kernels/device/compiler.hpp"
#include "lab/number_text.hpp"

namespace ulplab {
namespace {

void walk(const std::string& field, const Json& value,
          const std::function<void(const std::string&, const Json&)>& visit) {
  if (value.contains("got") && value.contains("rounded")) visit(field, value);
  if (!value.is_structured()) return;
  for (const auto& [key, inner] : value.items())
    walk(field.empty() ? key : fmt::format("{}.{}", field, key), inner, visit);
}

std::string shown(const Json& value) { return printable(value.dump().substr(0, 80)); }

}  // namespace

Verifier::Verifier(const RecordFile& file)
    : settings_{.seed = file.record["environment"]["seed"]},
      environment_(file.record["environment"]),
      options_(options_of(file.record)) {
  const Json& record = file.record;
  if (record.contains("tensors")) {
    const Json& saved = record["tensors"];
    tensors_ =
        saved.is_null() ? "" : file.folder / std::filesystem::path(saved.get<std::string>()).filename();
  }
  const Json& options = options_;
  if (!options.value("max_ulp", Json()).is_null()) settings_.max_ulp = recorded_figure(options["max_ulp"]);
  if (!options.value("max_abs", Json()).is_null()) settings_.max_abs = recorded_figure(options["max_abs"]);
  reading_ = cli::reading_from(options.value("reading", Json::object()));
  // Whatever the first line looks like, the hash shows whether the input was read as it was.
  if (!reading_.skip_lines) reading_.skip_lines = 0;
}

// The first release gave no `nvrtc`, and used that of its `cuda`.
bool Verifier::can_emulate() const {
  const std::string device = environment_.value("device", "");
  const auto is_named = [&](const char* card) { return device.find(card) != std::string::npos; };
  return std::ranges::any_of(std::array{"H100", "H200"}, is_named) && !gpu::compiler_missing() &&
         environment_.value("nvrtc", environment_.value("cuda", Json())) == gpu::compiler_version();
}

Settings Verifier::settings_of(const Json& row) const {
  Settings settings = settings_;
  settings.format = format_of_row(row);
  return settings;
}

std::optional<std::string> Verifier::argument_for(const std::string& name) const {
  if (!tensors_) return name;
  return tensors_->empty() ? std::nullopt : std::optional(*tensors_ + ":" + name);
}

std::vector<Input> Verifier::load(const Json& row, const std::vector<std::string>& names,
                                  read::Options reading) const {
  std::vector<Input> inputs;
  for (const std::string& name : names) {
    const Json& was = row["details"].at("inputs").at(inputs.size());
    reading.booleans = was.value("boolean", false);
    reading.format = format_of_row(was.contains("format") ? was : row);
    Input& input = inputs.emplace_back(cli::load_input(argument_for(name).value(), reading));
    input.name = name;
    input.reading.whole = was.value("whole", false);
    input.reading.boolean = was.value("boolean", false);
    if (const Extents shape = was.at("shape"); !input.reading.raw && same_places(shape, input.tensor.shape))
      input.tensor.shape = shape;
  }
  return inputs;
}

void Verifier::expect(bool holds, std::string_view otherwise) {
  if (!holds) problems.push_back(fmt::format("{}: {}", row_, printable(otherwise)));
}

void Verifier::expect_same(const std::string& field, const Json& recorded, const Json& right,
                           double tolerance) {
  if (recorded.is_structured() && recorded.type() == right.type() &&
      (recorded.is_object() || recorded.size() == right.size())) {
    // A field that only one release knows is no alteration.
    for (size_t i = 0; const auto& [key, value] : recorded.items()) {
      if (key.ends_with("seconds") || key == "tflops" || key == "inputs" || key == "reference") continue;
      const std::string inner = field.empty() ? key : fmt::format("{}.{}", field, key);
      if (right.is_array() || right.contains(key))
        expect_same(inner, value, right.is_array() ? right[i++] : right[key], tolerance);
    }
    return;
  }
  bool same = recorded == right;
  if (recorded.is_number() && right.is_number_float()) {
    same |=
        magnitude(recorded.get<double>() - right.get<double>()) <= tolerance * magnitude(right.get<double>());
  }
  expect(same, fmt::format("{} is {}, and should be {}", field, shown(recorded), shown(right)));
}

void Verifier::expect_rerun(const Json& row, const Row& fresh) {
  Json right = as_json(fresh);
  right.erase("params");
  expect_same("", row, right);
  ++reruns;
}

void Verifier::expect_witnesses(const Json& row,
                                const std::function<reference::Decision(const Json&, double)>& truth) {
  for_each_witness(row, [&](const std::string& field, const Json& witness) {
    const double got = recorded_figure(witness["got"]);
    if (!is_nan(got) && round_to(format_of_row(row), got).value != got)
      return;  // The row's own check says so.
    expect_same(field, witness, as_json(witness_of(truth(witness, got), got)));
    ++witnesses;
  });
}

void for_each_witness(const Json& row, const std::function<void(const std::string&, const Json&)>& visit) {
  walk("", row, visit);
}

Format format_of_row(const Json& row) { return format_named(row.value("format", "")); }

}  // namespace ulplab
