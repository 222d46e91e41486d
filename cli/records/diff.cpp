#include "cli/records/diff.hpp"

#include <deque>
#include <map>
#include <set>

#include "experiments/input.hpp"

namespace ulplab {
namespace {

struct Keyed {
  std::string key;
  const RecordFile* file;
  const Json* row;
};

// A skipped row was not measured, so it counts as absent.
std::vector<Keyed> measured_rows(const std::vector<RecordFile>& files) {
  std::vector<Keyed> rows;
  for (const RecordFile& file : files) {
    for (const Json& row : file.record["rows"]) {
      // The order of the params does not matter, nor the name of an input that has the same values.
      nlohmann::json params = row["params"];
      for (const auto& [name, hash] : keys_in(row["params"])) {
        if (params.contains(hash)) params.erase(name);
      }
      const std::string key = fmt::format("{} {} {} {}", file.record["experiment"].dump(),
                                          row["subject"].dump(), row["format"].dump(), params.dump());
      if (row["verdict"] != "skipped") rows.push_back({key, &file, &row});
    }
  }
  return rows;
}

Json at_path(const Json& row, const char* path) { return row.value(Json::json_pointer(path), Json()); }

// Above 0 if it got worse, below if better.
int verdict_change(const Json& before, const Json& after) {
  const auto rank = [](const Json& verdict) {
    return verdict == "fail" ? 2 : static_cast<int>(verdict == "undecided");
  };
  return after == "no_bound" ? 0 : rank(after) - rank(before);
}

int status_change(const Json& before, const Json& after) {
  return static_cast<int>(before == "solved") - static_cast<int>(after == "solved");
}

// A maximum is null if there is nothing finite to measure, which the counts tell of.
int figure_change(const Json& before, const Json& after) {
  if (before.is_number_unsigned() && after.is_number_unsigned()) return after > before ? 1 : -1;
  return sign_of(recorded_figure(after) - recorded_figure(before));
}

int no_direction(const Json& /*before*/, const Json& /*after*/) { return 0; }

struct Watched {
  const char* path;
  int (*change)(const Json&, const Json&);
};

constexpr auto watched = std::to_array<Watched>({{"/verdict", verdict_change},
                                                 {"/details/status", status_change},
                                                 {"/special_mismatches", figure_change},
                                                 {"/max_ulp", figure_change},
                                                 {"/max_steps", figure_change},
                                                 {"/max_abs", figure_change},
                                                 {"/misrounded", figure_change},
                                                 {"/flushed", figure_change},
                                                 {"/wrong_zero_signs", figure_change},
                                                 {"/undecided", figure_change},
                                                 {"/details/lapack_ratio", figure_change},
                                                 {"/details/forward_error", figure_change},
                                                 {"/details/total/rms_relative", figure_change},
                                                 {"/details/total/max_relative", figure_change},
                                                 {"/details/accumulation/max_relative", figure_change},
                                                 {"/details/unexplained", figure_change},
                                                 {"/bounds/0/limit", no_direction},
                                                 {"/details/result_hash", no_direction},
                                                 {"/details/diagnosis", no_direction},
                                                 {"/details/tolerance/audit", no_direction},
                                                 {"/count", no_direction},
                                                 {"/details/step", no_direction},
                                                 {"/details/growth", no_direction},
                                                 {"/details/solution_hash", no_direction},
                                                 {"/worst/input", no_direction},
                                                 {"/worst/got", no_direction}});

// What a row was held to. A documented or proven limit may vary with the witness; the user's cannot.
std::vector<std::string> claims_of(const Json& row) {
  std::vector<std::string> demands;
  for (const Json& bound : row["bounds"]) {
    const bool own = bound.value("source", "").starts_with("--");
    demands.push_back(fmt::format("{}{} on {}", bound.value("measure", ""),
                                  own ? " " + bound["limit"].dump() : "", bound.value("domain", "")));
  }
  return demands;
}

// A maximum over all inputs can hide a loss in the part that matters, so each part has its own figures.
Json figures_by_domain(const Json& row) {
  Json figures = Json::object();
  for (const Json& bound : row["bounds"]) {
    if (bound["domain"] != "all" && !bound.contains("formula"))
      figures[fmt::format("max_{} on {}", bound.value("measure", ""), bound.value("domain", ""))] =
          bound["observed"];
  }
  for (const Json& region : row["details"].value("regions", Json::array())) {
    for (const char* key : {"max_ulp", "max_steps", "max_abs"})
      figures[fmt::format("{} on {}", key, region.value("domain", ""))] = region.at(key);
  }
  return figures;
}

std::string_view field_name(std::string_view path) {
  return path.substr(path.starts_with("/details/") ? std::string_view("/details/").size()
                                                   : path.rfind('/') + 1);
}

// Null if nothing differs. One measure that got worse makes the row worse.
Json compare_rows(const Json& before, const Json& after, bool varies) {
  Json measures = Json::array();
  // Beside a row of a version that had no search, or one whose search went by the clock, the inputs are
  // others.
  const Json search = at_path(before, "/details/search/inputs");
  const bool other_inputs = search != at_path(after, "/details/search/inputs");
  const auto note = [&](std::string_view field, const Json& was, const Json& is,
                        int (*change)(const Json&, const Json&)) {
    if (other_inputs && change == figure_change) change = no_direction;
    if (was != is)
      measures.push_back(
          {{"field", field}, {"old", was}, {"new", is}, {"direction", std::clamp(change(was, is), -1, 1)}});
  };
  for (const auto& [path, change] : std::span(watched).first(varies ? 1 : watched.size())) {
    note(field_name(path), at_path(before, path), at_path(after, path), change);
  }
  if (claims_of(before) != claims_of(after)) {
    // To pass a different test is no improvement.
    if (before["verdict"] != after["verdict"] && measures[0]["direction"] < 0) measures[0]["direction"] = 0;
    note("bounds", claims_of(before), claims_of(after), no_direction);
  }
  const Json parts = figures_by_domain(after);
  const Json earlier_parts = figures_by_domain(before);
  for (const auto& [field, was] : earlier_parts.items()) {
    if (parts.contains(field)) note(field, was, parts[field], figure_change);
  }
  if (measures.empty()) return {};
  const auto any = [&](int direction) {
    return std::ranges::any_of(measures,
                               [&](const Json& measure) { return measure["direction"] == direction; });
  };
  const char* const otherwise = any(-1) ? "better" : "changed";
  return {{"change", any(1) ? "worse" : otherwise}, {"measures", measures}};
}

// The one value that a field has in all these records, or else its distinct values.
Json values_of(const std::string& field, const std::vector<RecordFile>& files) {
  std::set<Json> seen;
  for (const RecordFile& file : files) {
    if (file.record["environment"].contains(field)) seen.insert(file.record["environment"][field]);
  }
  if (seen.empty()) return {};
  return seen.size() == 1 ? *seen.begin() : Json(seen);
}

Json environment_changes(const std::vector<RecordFile>& old_records,
                         const std::vector<RecordFile>& new_records) {
  Json fields = Json::object();
  for (const auto* files : {&old_records, &new_records}) {
    for (const RecordFile& file : *files) fields.update(file.record["environment"]);
  }
  Json changes = Json::array();
  for (const auto& entry : fields.items()) {
    const Json before = values_of(entry.key(), old_records);
    const Json after = values_of(entry.key(), new_records);
    if (before != after) changes.push_back({{"field", entry.key()}, {"old", before}, {"new", after}});
  }
  return changes;
}

}  // namespace

Json diff(const std::vector<RecordFile>& old_records, const std::vector<RecordFile>& new_records) {
  const std::vector<Keyed> old_rows = measured_rows(old_records);
  std::map<std::string, std::deque<size_t>> waiting;  // A row can be in several records of one folder.
  for (size_t i = 0; i < old_rows.size(); ++i) waiting[old_rows[i].key].push_back(i);
  std::vector<bool> met(old_rows.size());
  Json rows = Json::array();
  const auto add = [&](Json change, const Keyed& keyed) {
    change.update({{"experiment", keyed.file->record["experiment"]},
                   {"name", row_name(*keyed.row)},
                   {"verdict", (*keyed.row)["verdict"]}});
    rows.push_back(std::move(change));
  };
  u64 compared = 0;
  u64 varying = 0;
  for (const Keyed& now : measured_rows(new_records)) {
    std::deque<size_t>& queue = waiting[now.key];
    if (queue.empty()) {
      add({{"change", "appeared"}}, now);
      continue;
    }
    const Keyed& then = old_rows[queue.front()];
    met[queue.front()] = true;
    queue.pop_front();
    ++compared;
    const bool varies = now.file->record["experiment"] == "sum" && (*now.row)["subject"] == "atomic";
    varying += static_cast<u64>(varies);
    Json change = reading(then.file->name + " or " + now.file->name,
                          [&] { return compare_rows(*then.row, *now.row, varies); });
    if (!change.is_null()) add(std::move(change), now);
  }
  for (size_t i = 0; i < old_rows.size(); ++i) {
    if (!met[i]) add({{"change", "vanished"}}, old_rows[i]);
  }
  return {{"environment", environment_changes(old_records, new_records)},
          {"compared", compared},
          {"varying", varying},
          {"rows", rows}};
}

}  // namespace ulplab
