// Records that were written before there were `options`.
#include "cli/records/verifier.hpp"
#include "lab/number_text.hpp"

namespace ulplab {

Json options_of(const Json& record) {
  if (record.contains("options")) return record["options"];
  Json options{{"reading", Json::object()}};
  const std::vector<std::string> words = record["command"];
  for (size_t i = 0; i < words.size(); ++i) {
    const auto parts = split(words[i], '=');
    const std::string_view value = parts.size() > 1 ? parts[1] : words[std::min(i + 1, words.size() - 1)];
    if (parts[0] == "--skip-lines") options["reading"]["skip_lines"] = parse_count(parts[0], value);
    if (parts[0] == "--skip-footer") options["reading"]["skip_footer"] = parse_count(parts[0], value);
    if (parts[0] == "--skip-empty") options["reading"]["skip_empty"] = true;
    if (parts[0] == "--delimiter") options["reading"]["delimiter"] = value;
    if (parts[0] == "--decimal-comma") options["reading"]["decimal_comma"] = true;
  }
  for (const Json& row : record["rows"]) {
    for (const Json& bound : row["bounds"]) {
      if (bound["source"] == "--max-ulp") options["max_ulp"] = bound["limit"];
      if (bound["source"] == "--max-abs") options["max_abs"] = bound["limit"];
    }
  }
  return options;
}

}  // namespace ulplab
