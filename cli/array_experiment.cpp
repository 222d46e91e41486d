#include "cli/array_experiment.hpp"

#include "lab/number_text.hpp"

namespace ulplab::cli {

std::vector<Option> ArrayExperiment::own_options() {
  std::vector<Option> all = array_options();
  all.insert(all.end(), {{"--skip-lines", "N", "Pass over the first N lines of a text file", &skip_lines_},
                         {"--skip-footer", "N", "Pass over its last N rows", &skip_footer_},
                         {"--skip-empty", "", "Leave out the empty cells of a text file", &skip_empty_},
                         {"--delimiter", "NAME", "What parts its cells: comma, semicolon, bar, tab or space",
                          &delimiter_},
                         {"--decimal-comma", "", "In a text file, 1,5 is one and a half", &decimal_comma_}});
  return all;
}

std::vector<std::string> ArrayExperiment::input_files() const {
  std::vector<std::string> paths = arguments();
  for (std::string& text : paths) text = read::Argument(text).path;
  return paths;
}

Record ArrayExperiment::run(const Settings& settings) const {
  check_standard_input(arguments());
  Json json = Json::object();
  if (skip_lines_) json["skip_lines"] = *skip_lines_;
  if (skip_footer_) json["skip_footer"] = *skip_footer_;
  if (skip_empty_) json["skip_empty"] = true;
  if (delimiter_) json["delimiter"] = *delimiter_;
  if (decimal_comma_) json["decimal_comma"] = true;
  read::Options reading = reading_from(json);
  reading.format = settings.format;
  Record record = run_with(reading, settings);
  record.options["reading"] = json;
  return record;
}

read::Options reading_from(const Json& json) {
  read::Options reading{.decimal_comma = json.value("decimal_comma", false),
                        .skip_empty = json.value("skip_empty", false)};
  if (json.contains("skip_lines")) reading.skip_lines = json["skip_lines"].get<u64>();
  if (json.contains("skip_footer")) reading.skip_footer = json["skip_footer"].get<u64>();
  const std::array<std::string, 5> delimiters{"comma", "semicolon", "bar", "tab", "space"};
  if (json.contains("delimiter"))
    reading.delimiter = ",;|\t "[choose("delimiter", json["delimiter"].get<std::string>(), delimiters)];
  return reading;
}

Extents parse_shape(const std::string& text) {
  Extents shape;
  for (const std::string& item : items_of({text})) shape.push_back(parse_count("--shape", item));
  return shape;
}

std::vector<std::string> given(std::initializer_list<std::optional<std::string>> arguments) {
  std::vector<std::string> present;
  for (const auto& argument : arguments) {
    if (argument) present.push_back(*argument);
  }
  return present;
}

}  // namespace ulplab::cli
