#include "experiments/records/verify.hpp"

#include <filesystem>

#include "lab/read/read.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

std::vector<std::vector<Json>> rows_by_input(const Json& record) {
  std::vector<std::vector<Json>> groups;
  Json previous;
  for (const Json& row : record["rows"]) {
    if (row["verdict"] == "skipped") continue;
    Json input = Json::array({row["params"].value("stored", row["format"])});
    for (const char* key : {"op", "m", "n", "k", "c", "c_hash", "gen", "cond", "trial", "input", "input2",
                            "rhs", "hash", "hash2", "rhs_hash"})
      input.push_back(row["params"].value(key, Json()));
    if (input != std::exchange(previous, input)) groups.emplace_back();
    groups.back().push_back(row);
  }
  return groups;
}

std::vector<std::string> input_files(const Json& params) {
  std::vector<std::string> files;
  for (const char* key : {"input", "input2", "rhs", "c"}) {
    if (!params.contains(key)) continue;
    if (const read::Argument argument(params[key]); !argument.pasted) files.push_back(argument.path);
  }
  return files;
}

// Gives the reason why the rows cannot be verified, if there is one.
const char* remake_input(const Json& row, InputSize size, const std::function<Remade(const Json&)>& remake,
                         Remade& remade, Audit& audit) {
  const Json& params = row["params"];
  if (size(params) > static_cast<double>(audit.limit)) return "the truth of an input too large for --limit";
  const std::vector<std::string> files = input_files(params);
  if (!std::ranges::all_of(files, is_plain_file)) return "the truth, since the input file is not here";
  const bool may_differ = !files.empty();  // A file may have changed since.
  try {
    remade = remake(row);
  } catch (const InputError&) {
    if (!may_differ) throw;
    return "the truth, since the input cannot be read as it was";
  }
  for (const char* key : {"hash", "hash2", "rhs_hash", "c_hash", "m", "n", "k"}) {
    if (!remade.params.contains(key) || params.value(key, Json()) == remade.params[key]) continue;
    if (!may_differ || (!std::string_view(key).ends_with("hash") && key != std::string_view("hash2")))
      audit.expect_same(fmt::format("params.{}", key), params.value(key, Json()), remade.params[key]);
    return "the truth, since the input here is not the one recorded";
  }
  return nullptr;
}

}  // namespace

bool is_plain_file(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

void verify(const RecordFile& file, Audit& audit) {
  using Verify = void (*)(const Json&, Audit&);
  static const std::map<std::string, Verify> experiments{
      {"math", math::verify},     {"sum", sum::verify},     {"ieee", ieee::verify},      {"lu", lu::verify},
      {"matmul", matmul::verify}, {"judge", judge::verify}, {"compare", compare::verify}};
  const auto check = [&] {
    for (const Json& row : file.record["rows"]) {
      audit.enter(row);
      check_consistency(row, audit);
    }
    if (const auto found = experiments.find(file.record["experiment"]); found != experiments.end()) {
      found->second(file.record, audit);
    } else {
      audit.unchecked["this version does not know the experiment"] = file.record["rows"].size();
    }
  };
  try {
    reading(file.name, check);
  } catch (const InputError& error) {
    throw InputError("{} (in the row {})", error.what(), audit.row());
  }
}

void verify_by_input(const Json& record, InputSize size, const std::function<Remade(const Json&)>& remake,
                     Audit& audit) {
  const auto groups = rows_by_input(record);
  for (size_t g = 0; g < groups.size(); ++g) {
    Remade remade;
    audit.enter(groups[g][0]);
    if (const char* reason = remake_input(groups[g][0], size, remake, remade, audit)) {
      audit.unchecked[reason] += groups[g].size();
      continue;
    }
    for (const Json& row : groups[g]) {
      audit.progress(row_name(row), static_cast<double>(g) / static_cast<double>(groups.size()));
      audit.enter(row);
      remade.verify_row(row);
    }
  }
}

}  // namespace ulplab
