#include "experiments/records/verify.hpp"

#include "experiments/math/math.hpp"
#include "lab/text.hpp"
#include "reference/function.hpp"

namespace ulplab::math {
namespace {

// The parts must add up to the whole, and each maximum be its witness's.
void check_totals(const Json& row, const Function& function, Audit& audit) {
  const Json& details = row["details"];
  const Json& params = row["params"];

  if (params.contains("at")) audit.expect_same("count", row["count"], 1);
  audit.expect_same("exhaustive", row["exhaustive"], !params.contains("at") && !params.contains("samples"));
  if (const int bits = function.format.bits() * arity(function.meaning);
      row["exhaustive"] && !params.contains("range"))
    audit.expect(bits < 64 && row["count"] == 1ULL << bits, "count is not that of all the inputs");

  const Json regions = details.value("regions", Json::array());
  for (const char* key : {"count", "misrounded", "special_mismatches"}) {
    u64 total = 0;
    for (const Json& region : regions) total += region.at(key).get<u64>();
    if (!regions.empty()) audit.expect_same(key, row[key], total);
  }
  for (const Json& region : regions) {
    if (!region.at("worst").is_null())
      audit.expect_same("a region's max_ulp", region.at("max_ulp"), region["worst"].at("ulp"));
  }
  u64 binned = 0;
  for (const Json& bin : details.value("histogram", Json::array())) binned += bin.at("count").get<u64>();
  audit.expect(binned <= row["count"], "the histogram holds more than count");
  for (const Json& binade : details.value("binades", Json::array())) {
    audit.expect(!(recorded_figure(binade.at("max_ulp")) > recorded_figure(row["max_ulp_upper"])),
                 "a binade's max_ulp is above the row's");
  }
}

void check_limits(const Json& row, const Function& function, Audit& audit) {
  for (const Json& recorded : row["bounds"]) {
    if (recorded.value("source", "").starts_with("--")) continue;
    const auto documented = std::ranges::find_if(function.bounds, [&](const Bound& bound) {
      return recorded["source"] == bound.source && recorded["domain"] == bound.domain.text &&
             recorded["measure"] == name_of(bound.measure);
    });
    if (documented == function.bounds.end()) {
      ++audit.unchecked["a limit that this version's catalogue does not have"];
    } else if (documented->measure != Measure::excess) {
      audit.expect_same("a bound's limit", recorded["limit"], documented->limit);
    }
  }
}

}  // namespace

// The subject is looked up in the catalogue by its name, and never compiled.
void verify(const Json& record, Audit& audit) {
  for (const Json& row : record["rows"]) {
    if (row["verdict"] == "skipped") continue;
    audit.enter(row);
    const auto found = std::ranges::find_if(catalogue(), [&](const Function& function) {
      return row["subject"] == function.name && format_of_row(row) == function.format;
    });
    if (found == catalogue().end()) {
      ++audit.unchecked["the truth of a function that is not in the catalogue"];
      continue;
    }
    const std::string listed_flags = row["params"].value("flags", "");
    const auto flags = split(listed_flags, ' ');
    const Function function = under_flags(*found, {flags.begin(), flags.end()});
    audit.expect_witnesses(row, [&](const Json& witness, double got) {
      const Json& input = witness.at("input");
      const reference::Call call{function.meaning, recorded_figure(input.at(0)),
                                 arity(function.meaning) == 2 ? recorded_figure(input.at(1)) : 0};
      audit.expect(
          std::ranges::all_of(std::array{call.x, call.y},
                              [&](double x) { return is_nan(x) || round_to(function.format, x).value == x; }),
          "a witness's input is no value of the format");
      return reference::decide(call, got, function.format, {function.rounding, function.saturate},
                               reference::Depth::figures);
    });
    check_totals(row, function, audit);
    check_limits(row, function, audit);
    ++audit.unchecked["that the device gave these results, the counts, and that no other input is worse"];
  }
}

}  // namespace ulplab::math
