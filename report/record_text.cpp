#include "report/record_text.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::report {
namespace {

// A file name need not be UTF-8, and the record must still be valid. As ASCII it is safe on a terminal too.
std::string compact(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::string row_text(const Json& row) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : row.items())
    lines.push_back(fmt::format("   {}: {}", compact(key), compact(value)));
  return fmt::format("  {{\n{}\n  }}", fmt::join(lines, ",\n"));
}

std::string cell(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_string() && !value.is_structured()) return compact(value);
  std::string text = value.is_string() ? printable(value.get<std::string>(), "\t\n") : compact(value);
  // A spreadsheet would run text that starts like a formula.
  if (text.find_first_of("=+-@\t") == 0 && !is_number(text)) text.insert(0, "'");
  if (text.find_first_of(",;\"\t\n") == std::string::npos) return text;
  std::string escaped;
  for (const char c : text) escaped.append(c == '"' ? 2 : 1, c);
  return '"' + escaped + '"';
}

// The single values of a row's details. Some main figures lie one level down.
Json flat_details(const Json& row) {
  Json flat = Json::object();
  for (const auto& [key, value] : row["details"].items()) {
    if (value.is_primitive()) flat[key] = value;
    if (!value.contains("max_relative")) continue;
    for (const auto& inner : value.items()) flat[key + "_" + inner.key()] = inner.value();
    if (!row["bounds"].empty()) flat["bound"] = row["bounds"][0]["limit"];
  }
  if (const Json matches = row["details"].value("matches", Json()); !matches.empty())
    flat.update({{"match", matches[0]["name"]}, {"match_kind", matches[0]["kind"]}});
  if (const Json tolerance = row["details"].value("tolerance", Json()); tolerance.is_object()) {
    for (const std::string key : {"rtol", "atol", "audit"}) flat["tolerance_" + key] = tolerance[key];
  }
  return flat;
}

}  // namespace

std::string json_text(const Json& record) {
  std::string text = "{\n";
  for (const auto& [key, value] : record.items()) {
    if (key != "rows") text += fmt::format(" {}: {},\n", compact(key), compact(value));
  }
  std::vector<std::string> rows;
  for (const Json& row : record["rows"]) rows.push_back(row_text(row));
  return fmt::format("{} \"rows\": [\n{}\n ]\n}}\n", text, fmt::join(rows, ",\n"));
}

std::string csv_text(const Json& record) {
  constexpr std::array columns{"subject",
                               "format",
                               "params",
                               "count",
                               "exhaustive",
                               "max_ulp",
                               "max_ulp_upper",
                               "max_steps",
                               "max_abs",
                               "misrounded",
                               "special_mismatches",
                               "flushed",
                               "wrong_zero_signs",
                               "undecided",
                               "verdict",
                               "reason",
                               "seconds"};
  constexpr std::array worst_columns{"input", "index", "got", "rounded", "exact"};
  // The details that are single values follow.
  std::vector<std::string> details;
  for (const Json& row : record["rows"]) {
    const Json flat = flat_details(row);
    for (const auto& [key, value] : flat.items()) {
      if (!value.is_null() && std::ranges::count(details, key) == 0) details.push_back(key);
    }
  }
  const Json unused = record["environment"].value("gpu_unused", Json());
  std::string text = fmt::format("experiment,device,{},worst_{}{}{}{}\n", fmt::join(columns, ","),
                                 fmt::join(worst_columns, ",worst_"), details.empty() ? "" : ",",
                                 fmt::join(details, ","), unused.is_null() ? "" : ",gpu_unused");
  for (const Json& row : record["rows"]) {
    std::vector cells{cell(record["experiment"]), cell(record["environment"]["device"])};
    for (const char* column : columns) cells.push_back(cell(row.value(column, Json())));
    for (const char* column : worst_columns) {
      const Json value = row["worst"].is_null() ? Json() : row["worst"].value(column, Json());
      cells.push_back(cell(value.size() == 1 && value.is_array() ? value[0] : value));
    }
    const Json flat = flat_details(row);
    for (const std::string& key : details) cells.push_back(cell(flat.value(key, Json())));
    if (!unused.is_null()) cells.push_back(cell(unused));
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace ulplab::report
