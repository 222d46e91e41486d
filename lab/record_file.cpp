#include "lab/record_file.hpp"

#include <algorithm>
#include <filesystem>

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/read/source.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

constexpr u64 record_limit = 256 << 20;
constexpr int nesting_limit = 32;

Json parse_file(const std::string& path) {
  read::Source source(path);
  if (source.left() > record_limit) source.refuse("it is larger than the limit of 256 MiB for a record");
  const std::string text = source.rest(record_limit);
  if (text.find('\0') != std::string::npos)
    source.refuse("it is not plain text: it holds zero bytes. If it is UTF-16, save it as UTF-8");
  const auto shallow = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > nesting_limit) source.refuse("it nests deeper than any record does");
    return true;
  };
  try {
    return Json::parse(text, shallow);
  } catch (const Json::exception& error) {
    const std::string cause = printable(std::string_view(error.what()).substr(0, 200));
    source.refuse("it is damaged, or not a record: {}", cause.substr(cause.find(']') + 2));
  }
}

bool is_figure(const Json& value) {
  return value.is_null() || value.is_number() || value == "inf" || value == "-inf";
}
bool is_count(const Json& value) { return value.is_number_unsigned(); }
bool is_text(const Json& value) { return value.is_string(); }
bool is_object(const Json& value) { return value.is_object(); }
bool is_list(const Json& value) { return value.is_array(); }
bool is_verdict(const Json& value) { return std::ranges::find(verdict_names, value) != verdict_names.end(); }

void require(const Json& object, std::initializer_list<const char*> keys, bool (*valid)(const Json&),
             const std::string& place) {
  for (const char* key : keys) {
    if (!object.is_object() || !object.contains(key)) throw InputError("{} has no '{}'", place, key);
    if (!valid(object[key]))
      throw InputError("{} has a '{}' of the wrong kind: {}", place, key, in_quotes(object[key].dump()));
  }
}

void check_fields(const Json& record) {
  require(record, {"experiment"}, is_text, "it");
  require(record, {"environment"}, is_object, "it");
  require(record, {"command", "rows"}, is_list, "it");
  require(record["environment"], {"device"}, is_text, "its environment");
  require(record["environment"], {"seed"}, is_count, "its environment");
  for (size_t number = 1; const Json& row : record["rows"]) {
    const std::string place = fmt::format("row {}", number++);
    require(row, {"subject", "format"}, is_text, place);
    require(row, {"params", "details"}, is_object, place);
    require(row, {"count", "misrounded", "special_mismatches", "flushed", "wrong_zero_signs", "undecided"},
            is_count, place);
    require(row, {"max_ulp", "max_ulp_upper", "max_steps", "max_abs", "seconds"}, is_figure, place);
    require(row, {"exhaustive"}, [](const Json& value) { return value.is_boolean(); }, place);
    require(row, {"worst"}, [](const Json& value) { return value.is_null() || value.is_object(); }, place);
    require(row, {"bounds"}, is_list, place);
    require(row, {"verdict"}, is_verdict, place);
    if (!row["worst"].is_null()) require(row["worst"], {"got", "rounded"}, is_text, place + "'s worst");
    for (const Json& bound : row["bounds"]) {
      require(bound, {"measure", "domain", "source"}, is_text, "a bound of " + place);
      require(bound, {"limit", "observed"}, is_figure, "a bound of " + place);
      require(bound, {"verdict"}, is_verdict, "a bound of " + place);
    }
  }
}

RecordFile checked(const std::string& path, Json record) {
  const std::string name = path == "-" ? "standard input" : printable(path);
  if (record.contains("benchmark"))
    throw InputError("{}: it is a benchmark's record, which has no errors in it", name);
  if (!record.contains("schema"))
    throw InputError("{}: it is not a record of ulplab: it has no 'schema'", name);
  const Json& schema = record["schema"];
  if (is_count(schema) && schema > record_schema) {
    throw InputError("{}: it has schema {}, and this ulplab reads up to {}; install a later one", name,
                     schema.dump(), record_schema);
  }
  reading(name, [&] {
    require(record, {"schema"}, [](const Json& value) { return is_count(value) && value > 0; }, "it");
    check_fields(record);
  });
  return {name, std::move(record), std::filesystem::path(path).parent_path()};
}

}  // namespace

RecordFile read_record(const std::string& path) { return checked(path, parse_file(path)); }

RecordFiles read_records(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  RecordFiles found;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      // A shell's *.json takes in the benchmarks too.
      Json record = parse_file(path);
      if (paths.size() > 1 && record.contains("benchmark")) {
        found.passed_over.push_back(printable(path));
      } else {
        found.records.push_back(checked(path, std::move(record)));
      }
      continue;
    }
    std::vector<std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_regular_file() && entry.path().extension() == ".json" &&
          !entry.path().filename().string().starts_with('.'))
        files.push_back(entry.path());
    }
    std::ranges::sort(files);
    const size_t before = found.records.size();
    for (const std::string& file : files) {
      Json record = parse_file(file);
      if (record.contains("schema") || record.contains("experiment")) {
        found.records.push_back(checked(file, std::move(record)));
      } else {
        found.passed_over.push_back(printable(file));
      }
    }
    if (found.records.size() == before) throw InputError("{}: the folder holds no records", printable(path));
  }
  if (found.records.empty())
    throw InputError("these are all benchmarks' records, which have no errors in them");
  return found;
}

double recorded_figure(const Json& figure) {
  if (figure.is_string() && !is_number(figure.get_ref<const std::string&>()))
    throw InputError("{} is not a number", in_quotes(figure.get<std::string>()));
  return figure_value(figure);
}

std::string row_name(const Json& row) {
  std::string name = fmt::format("{} {}", row.value("subject", ""), row.value("format", ""));
  for (const auto& [key, value] : row["params"].items()) {
    if (key.find("hash") == std::string::npos)
      name += fmt::format(" {}={}", key,
                          (value.is_string() ? value.get<std::string>() : value.dump()).substr(0, 60));
  }
  return printable(name);
}

}  // namespace ulplab
