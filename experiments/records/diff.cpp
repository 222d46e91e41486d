#include "experiments/records/diff.hpp"

#include <deque>
#include <map>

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
      for (const auto& [name, hash] :
           {std::pair("input", "hash"), {"input2", "hash2"}, {"rhs", "rhs_hash"}}) {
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
                                                 {"/count", no_direction},
                                                 {"/details/step", no_direction},
                                                 {"/details/growth", no_direction},
                                                 {"/details/solution_hash", no_direction},
                                                 {"/worst/input", no_direction},
                                                 {"/worst/got", no_direction}});

// Null if nothing differs. One measure that got worse makes the row worse.
Json compare_rows(const Json& before, const Json& after, bool varies) {
  Json measures = Json::array();
  bool worse = false;
  bool better = false;
  for (const auto& [path, change] : std::span(watched).first(varies ? 1 : watched.size())) {
    const Json was = at_path(before, path);
    const Json is = at_path(after, path);
    if (was == is) continue;
    const int direction = change(was, is);
    worse |= direction > 0;
    better |= direction < 0;
    measures.push_back({{"field", std::string_view(path).substr(std::string_view(path).rfind('/') + 1)},
                        {"old", was},
                        {"new", is},
                        {"direction", std::clamp(direction, -1, 1)}});
  }
  if (measures.empty()) return {};
  const char* const otherwise = better ? "better" : "changed";
  return {{"change", worse ? "worse" : otherwise}, {"measures", measures}};
}

Json environment_changes(const std::vector<RecordFile>& old_records,
                         const std::vector<RecordFile>& new_records) {
  Json values = Json::object();  // For each field, the distinct values on each side.
  for (const auto& [side, files] : {std::pair("old", &old_records), {"new", &new_records}}) {
    for (const RecordFile& file : *files) {
      for (const auto& [field, value] : file.record["environment"].items()) {
        if (Json& seen = values[field][side]; std::find(seen.begin(), seen.end(), value) == seen.end())
          seen.push_back(value);
      }
    }
  }
  Json changes = Json::array();
  for (auto& [field, sides] : values.items()) {
    const auto side = [&sides = sides](const char* name) {
      Json seen = sides.value(name, Json::array({nullptr}));
      std::sort(seen.begin(), seen.end());
      return seen.size() == 1 ? seen[0] : seen;
    };
    if (side("old") != side("new"))
      changes.push_back({{"field", field}, {"old", side("old")}, {"new", side("new")}});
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
