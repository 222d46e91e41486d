#include "cli/records/verify.hpp"

#include <filesystem>

namespace ulplab {
namespace {

// What the rows of one input have in common.
Json input_of(const Json& row) {
  Json input = Json::array({row["params"].value("stored", row["params"].value("checkpoint", row["format"]))});
  for (const char* key : {"op", "m", "n", "k", "c", "c_hash", "gen", "cond", "trial", "input", "input2",
                          "rhs", "hash", "hash2", "rhs_hash"})
    input.push_back(row["params"].value(key, Json()));
  return input;
}

// Gives the reason why the rows cannot be verified, if there is one.
const char* remake_input(const Json& row, const Remaker& remaker, Remade& remade, Verifier& verifier) {
  if (remaker.size(row) > static_cast<double>(verifier.limit))
    return "the truth of an input too large for --limit";
  std::vector<std::string> arguments = arguments_in(row["params"]);
  if (remaker.output) arguments.push_back(remaker.output(row));
  if (row["params"].contains("checkpoint")) arguments.push_back(row["params"]["checkpoint"]);
  bool files = false;  // They may have changed since.
  for (const std::string& text : arguments) {
    const std::optional<std::string> place = verifier.argument_for(text);
    if (!place) return "the truth, since its tensors were not kept; save(path, tensors=True) keeps them";
    const read::Argument argument(*place);
    // A record must not make us wait on standard input, a pipe or a device.
    if (std::error_code ignored;
        !argument.pasted &&
        (argument.path == "-" || !std::filesystem::is_regular_file(argument.path, ignored)))
      return "the truth, since the input file is not here";
    files |= !argument.pasted;
  }
  try {
    remade = remaker.remake(row);
  } catch (const InputError&) {
    if (!files) throw;
    return "the truth, since the input cannot be read as it was";
  }
  for (const auto& [key, mark] : remade.marks.items()) {
    const bool hash = key.find("hash") != std::string::npos;
    const Json recorded = row[key == "result_hash" ? "details" : "params"].value(key, Json());
    if ((!hash && key != "m" && key != "n" && key != "k") || recorded == mark) continue;
    if (!files || !hash || verifier.of_tensors()) verifier.expect_same(key, recorded, mark);
    return "the truth, since the input here is not the one recorded";
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> arguments_in(const Json& params) {
  std::vector<std::string> arguments;
  for (const Keys& keys : keys_in(params)) arguments.push_back(params[keys.name]);
  return arguments;
}

void verify(const RecordFile& file, Verifier& verifier) {
  const std::map<std::string, void (*)(const RecordedRows&, Verifier&)> experiments{
      {"math", verify_math},       {"sum", verify_sum},          {"ieee", verify_ieee},
      {"lu", verify_lu},           {"matmul", verify_matmul},    {"judge", verify_judge},
      {"compare", verify_compare}, {"quantize", verify_quantize}};
  const auto check = [&] {
    const Json options = options_of(file.record);
    RecordedRows rows;
    for (const Json& row : file.record["rows"]) {
      verifier.enter(row);
      check_consistency(row, verifier);
      // math's params are spelt its own way.
      for (const auto& [key, value] : row["params"].items()) {
        if (const Json asked = options.value(key, Json());
            !asked.empty() && file.record["experiment"] != "math")
          verifier.expect(asked == value || std::ranges::count(asked, value) > 0,
                          "the options disagree with params." + key);
      }
      if (row["verdict"] != "skipped") rows.push_back(row);
    }
    if (file.record.contains("diagnoses")) verifier.unchecked["the diagnosis"] = file.record["rows"].size();
    if (file.record["experiment"] == "blame") {
      verify_blame(file.record, verifier);
    } else if (const auto found = experiments.find(file.record["experiment"]); found != experiments.end()) {
      found->second(rows, verifier);
    } else {
      verifier.unchecked["this version does not know the experiment"] = file.record["rows"].size();
    }
  };
  try {
    reading(file.name, check);
  } catch (const InputError& error) {
    throw InputError("{} (in the row {})", error.what(), verifier.row());
  }
}

void verify_by_input(const RecordedRows& rows, const Remaker& remaker, Verifier& verifier) {
  Remade remade;
  const char* reason = nullptr;
  for (size_t i = 0; i < rows.size(); ++i) {
    verifier.enter(rows[i]);
    verifier.progress(verifier.row(), static_cast<double>(i) / static_cast<double>(rows.size()));
    if (i == 0 || remaker.output || input_of(rows[i]) != input_of(rows[i - 1]))
      reason = remake_input(rows[i], remaker, remade = {}, verifier);
    if (reason != nullptr) {
      ++verifier.unchecked[reason];
    } else {
      remade.verify_row(rows[i]);
    }
  }
}

}  // namespace ulplab
