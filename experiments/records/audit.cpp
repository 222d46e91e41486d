#include "experiments/records/audit.hpp"

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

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

void Audit::expect(bool holds, std::string_view otherwise) {
  if (!holds) problems.push_back(fmt::format("{}: {}", row_, printable(otherwise)));
}

void Audit::expect_same(const std::string& field, const Json& recorded, const Json& right) {
  if (recorded.is_structured() && recorded.type() == right.type() &&
      (recorded.is_object() || recorded.size() == right.size())) {
    // A field that only one release knows is no alteration.
    for (size_t i = 0; const auto& [key, value] : recorded.items()) {
      if (key.ends_with("seconds") || key == "tflops" || key == "inputs" || key == "reference") continue;
      const std::string inner = field.empty() ? key : fmt::format("{}.{}", field, key);
      if (right.is_array() || right.contains(key))
        expect_same(inner, value, right.is_array() ? right[i++] : right[key]);
    }
    return;
  }
  bool same = recorded == right;
  if (recorded.is_number() && right.is_number_float()) {
    same |= magnitude(recorded.get<double>() - right.get<double>()) <= 1e-14 * magnitude(right.get<double>());
  }
  expect(same, fmt::format("{} is {}, and should be {}", field, shown(recorded), shown(right)));
}

void Audit::expect_rerun(const Json& row, const Row& fresh) {
  Json right = as_json(fresh);
  right.erase("params");
  expect_same("", row, right);
  ++reruns;
}

void Audit::expect_witnesses(const Json& row,
                             const std::function<reference::Decision(const Json&, double)>& truth) {
  for_each_witness(row, [&](const std::string& field, const Json& witness) {
    const double got = recorded_figure(witness["got"]);
    if (!is_nan(got) && round_to(format_of_row(row), got).value != got)
      return;  // The row's own check says so.
    reference::Decision decision = truth(witness, got);
    expect_same(field, witness,
                as_json(Witness{{}, {}, got, decision.rounded, std::move(decision.exact), decision.outcome}));
    ++witnesses;
  });
}

void for_each_witness(const Json& row, const std::function<void(const std::string&, const Json&)>& visit) {
  walk("", row, visit);
}

Format format_of_row(const Json& row) {
  return choose_from("format", row.value("format", ""), all_formats).format;
}

Settings settings_of(const Json& record, const Json& row) {
  Settings settings{.format = format_of_row(row), .seed = record["environment"]["seed"]};
  for (const Json& bound : row["bounds"]) {
    if (bound["source"] == "--max-ulp") settings.max_ulp = recorded_figure(bound["limit"]);
    if (bound["source"] == "--max-abs") settings.max_abs = recorded_figure(bound["limit"]);
  }
  return settings;
}

}  // namespace ulplab
