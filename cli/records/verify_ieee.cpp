#include "cli/records/verify.hpp"
#include "experiments/ieee/explain.hpp"
#include "experiments/ieee/ieee.hpp"

namespace ulplab::ieee {
namespace {

// These rows involve no device.
Record explained(const Json& row, const Settings& settings) {
  const Json& params = row["params"];
  if (row["subject"] == "format") return describe_formats(settings);
  return params.contains("bits") ? show_bits(params["bits"], settings)
                                 : show_value(params.at("value"), params.at("saturate"), settings);
}

}  // namespace
}  // namespace ulplab::ieee

void ulplab::verify_ieee(const RecordedRows& rows, Verifier& verifier) {
  using namespace ieee;
  const std::vector<Check> checks = chosen_checks({}, std::nullopt);
  for (const Json& row : rows) {
    verifier.enter(row);
    if (row["subject"] == "format" || row["subject"] == "show") {
      verifier.expect_rerun(row, explained(row, verifier.settings_of(row)).rows[0]);
      continue;
    }
    const auto check = std::ranges::find_if(checks, [&](const Check& known) {
      return row["subject"] == known.subject && format_of_row(row) == known.format &&
             nlohmann::json(row["params"]) == nlohmann::json(known.params);
    });
    if (check == checks.end()) {
      ++verifier.unchecked["the truth of a check that this version does not have"];
      continue;
    }
    ++verifier.unchecked
          ["that the device gave these results and no worse; the counts, and what follows from them"];
    if (!check->truth) continue;
    verifier.expect_witnesses(row, [&](const Json& witness, double got) {
      std::array<double, 3> values{};
      for (int k = 0; check->operands && k < check->arity; ++k)
        values[k] = recorded_figure(witness.at("input").at(k));
      const Operands words{check->operands ? 0 : witness.at("index").get<u64>(), 0, 0};
      return check->truth(values, words, got, reference::Depth::figures);
    });
    for (size_t i = 0; i < std::min(check->bounds.size(), row["bounds"].size()); ++i) {
      if (row["bounds"][i]["source"] == check->bounds[i].source)
        verifier.expect_same("a bound's limit", row["bounds"][i]["limit"], check->bounds[i].limit);
    }
  }
}
