#include "experiments/arrays/recorded.hpp"

#include "experiments/arrays/extents.hpp"
#include "experiments/records/verify.hpp"
#include "lab/names.hpp"

namespace ulplab {
namespace {

std::optional<Format> format_asked(const Json& command) {
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string word = command[i];
    if (word.starts_with("--format=")) return format_named(word.substr(word.find('=') + 1));
    if (word == "--format") return format_named(command.at(i + 1).get<std::string>());
  }
  return std::nullopt;
}

Json hashes_of(const Json& params, const Json& details) {
  Json hashes{{"details.result_hash", details.at("result_hash")}};
  for (const auto& [key, value] : params.items()) {
    if (key.starts_with("hash")) hashes["params." + key] = value;
  }
  return hashes;
}

// Gives the reason why it cannot, if there is one.
const char* rerun_from_files(const Json& record, const Json& row, const std::vector<std::string>& arguments,
                             Audit& audit, const std::function<Row(const Settings&)>& rerun) {
  for (const Json& input : row["details"].at("inputs")) {
    if (count_of(input.at("shape")) > audit.limit) return "the truth of an input too large for --limit";
  }
  bool files = false;
  for (const std::string& text : arguments) {
    const read::Argument argument(text);
    if (!argument.pasted && !is_plain_file(argument.path))
      return "the truth, since the input file is not here";
    files |= !argument.pasted;
  }
  Settings settings = settings_of(record, row);
  settings.format = format_asked(record["command"]);
  Row fresh;
  try {
    fresh = rerun(settings);
  } catch (const InputError&) {
    if (!files) throw;
    return "the truth, since the input cannot be read as it was";
  }
  const Json hashes = fresh.skipped ? Json() : hashes_of(fresh.params, fresh.details);
  if (files && hashes != hashes_of(row["params"], row["details"]))
    return "the truth, since the input here is not the one recorded";
  audit.expect_same("params", row["params"], fresh.params);
  audit.expect_rerun(row, fresh);
  return nullptr;
}

}  // namespace

void verify_from_files(const Json& record, const Json& row, const std::vector<std::string>& arguments,
                       Audit& audit, const std::function<Row(const Settings&)>& rerun) {
  if (row["verdict"] == "skipped") return;
  audit.enter(row);
  audit.progress(audit.row(), 0);
  if (const char* reason = rerun_from_files(record, row, arguments, audit, rerun)) ++audit.unchecked[reason];
}

}  // namespace ulplab
