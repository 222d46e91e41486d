#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "report/array_view.hpp"

namespace ulplab::report {
namespace {

std::string output_name(const Json& row) { return shortened(row["subject"], 40); }

// The row, with only the arrays from `first` to `last` of those that were read.
Json with_inputs(Json row, size_t first, size_t last) {
  Json& inputs = row["details"]["inputs"];
  inputs = Json(inputs.begin() + static_cast<i64>(first), inputs.begin() + static_cast<i64>(last));
  return row;
}

std::string question_text(const Json& row) {
  const Json& params = row["params"];
  const Json asked = with_inputs(row, 0, row["details"]["inputs"].size() - 1);
  std::vector<std::string> parts;
  for (const Json& input : asked["details"]["inputs"])
    parts.push_back(fmt::format("{} ({} in {})", input.value("label", ""), shape_text(input["shape"]),
                                input.value("format", "")));
  std::string text = fmt::format("{} of {}", params.value("op", ""), fmt::join(parts, ", "));
  for (const char* key : {"ref", "axis", "ddof", "eps", "scale"}) {
    const Json value = params.value(key, Json());
    if (value.is_null() || (value.is_array() && asked["details"]["inputs"][0]["shape"].size() == 1)) continue;
    std::string shown = value.is_string() ? shortened(value, 80) : value.dump();
    if (value.is_array()) shown = shown.substr(1, shown.size() - 2);
    text += fmt::format(", {} {}", key, shown);
  }
  if (params.value("causal", false)) text += ", causal";
  return text + "\n" + reading_notes(asked);
}

std::string diagnosis_text(const Json& row) {
  const std::string diagnosis = row["details"]["diagnosis"];
  const Json& bounds = row["bounds"];
  const std::string own = bounds[0]["measure"] == "share" ? "" : " Its verdict is by your own bound.";
  if (diagnosis == "explained") return "rounding explains its error." + own;
  if (diagnosis == "undecided") return "the truth of some elements is not known well enough to say." + own;
  const Json& matches = row["details"]["matches"];
  if (diagnosis == "impossible" && !matches.empty() && matches[0]["honest"])
    return "impossible by rounding. An honest order does the same, because a step overflows or underflows." +
           own;
  if (row["special_mismatches"] != 0) return "impossible. Rounding does not explain a NaN or an infinity.";
  if (diagnosis == "impossible") return "impossible. No honest order of operations errs so much." + own;
  return (row["details"]["beyond"] == 0
              ? "poor. Its residual is larger than a stable elimination leaves."
              : "poor. It is within the proven bound, but honest implementations do far better.") +
         own;
}

std::string excess_text(const Json& row) {
  const Json& details = row["details"];
  const Json& bound = row["bounds"][0];
  if (!bound.contains("index") || !(figure_value(bound["observed"]) > 1)) return "";
  const std::string worst =
      fmt::format("{} is off by {}, where {} is allowed", place_text(bound["index"], row),
                  figure_text(bound["error"], 3), figure_text(bound["allowed"], 3));
  if (row["count"] == 1) return fmt::format("  T{}.\n", worst.substr(1));
  return fmt::format("  {} of {} fail; {}.\n", figure_text(details["beyond"]),
                     counted(row["count"], "element"), worst);
}

std::string causes_text(const Json& row) {
  const Json& matches = row["details"]["matches"];
  if (matches.empty()) return "  No replay has its bits, or errors of its size.\n";
  Json names = Json::array();
  for (const Json& match : matches) names.push_back(match["name"]);
  const Json& best = matches[0];
  const std::string extent = best["elements"] == row["count"]
                                 ? ""
                                 : fmt::format(", on the {} replayed,", counted(best["elements"], "element"));
  if (best["kind"] == "bits") return fmt::format("  The same bits{} as: {}.\n", extent, names_text(names));
  const double explained = best["explained"];
  std::string text =
      fmt::format("  Not the same bits, but the same size of error as: {}.\n", names_text(names));
  if (best["honest"]) return text;
  if (explained < 0.25) return text + "  That is only a hint: element by element, the errors differ.\n";
  return text + fmt::format("  {} accounts for {:.0f}% of the error itself.\n",
                            matches.size() > 1 ? "The first" : "That", std::floor(100 * explained));
}

// Whether the output is text with too few digits for its format.
bool looks_printed(const Json& row) {
  if (row["details"]["inputs"].back()["changed"] == 0 || row["worst"].is_null()) return false;
  const std::string shown = value_text(row["worst"]["got"], row);
  const std::string digits = shown.substr(0, shown.find('e'));
  const size_t first = std::min(digits.size(), digits.find_first_of("123456789"));
  const auto count = std::ranges::count_if(digits.substr(first), [](char c) { return c != '.'; });
  return count > 0 && count < format_named(row.value("format", "")).precision() / 4;
}

std::string finding_lines(const Json& row) {
  const Json& details = row["details"];
  const size_t arrays = details["inputs"].size();
  Json own = with_inputs(row, arrays - 1, arrays);
  own["details"]["inputs"][0]["changed"] = 0;  // Printed digits rarely name a value exactly.
  std::string text = fmt::format("{}: {}\n", output_name(row), diagnosis_text(row)) + reading_notes(own) +
                     specials_text(row) + excess_text(row) + clusters_text(row) + causes_text(row);
  if (row["count"] != 1 && figure_value(details["condition"]) > 100)
    text += fmt::format("  The most ULP are at {}, where the condition number is {}.\n",
                        place_text(row["worst"]["index"], row), figure_text(details["condition"], 2));
  if (row["undecided"] != 0)
    text += fmt::format("  The rounding of {} is undecided, and the maxima leave them out.\n",
                        counted(row["undecided"], "element"));
  if (!details["fits_in"].is_null())
    text += fmt::format("  All its values are {0} values. If that is its format, give --format {0}.\n",
                        details.value("fits_in", ""));
  if (row["verdict"] == "fail" && looks_printed(row))
    text += "  It has few digits, so printing may be the cause. Save the array, or print it in full.\n";
  const std::string stored = row["params"]["stored"];
  if (row["verdict"] == "fail" && row["format"] == "f32" && stored != "f32" && stored != "f64" &&
      details["inputs"].back().contains("guessed"))
    text += fmt::format("  It was read as f32. If these are the digits of {0} values, add @{0}.\n", stored);
  if (const Json& outside = details["tolerance"]["outside"]; !outside.is_null())
    text += outside == 0 ? "  It passes your tolerance.\n"
                         : fmt::format("  It fails your tolerance in {}.\n", counted(outside, "element"));
  return text;
}

std::string testing_text(const Json& row) {
  const Json& details = row["details"];
  std::string text = fmt::format("\nTo test an {} output of this data:\n", row.value("format", ""));
  if (row["format"] == "bf16" || row["format"] == "tf32") text.erase(text.find("an ") + 1, 1);
  text += suggestion_text(row) + audit_text(row);
  if (details["blind"] != 0 && 2 * details["blind"].get<u64>() >= row["count"])
    text += "  Rounding alone can exceed the result, so even a zero would pass the judge in " +
            counted(details["blind"], "element") + ".\n";
  if (details["replayed"] != row["count"])
    text += fmt::format("  The replays ran on {} of the elements; the truth and the marks cover all.\n",
                        figure_text(details["replayed"]));
  return text;
}

}  // namespace

std::string judge_view(const Json& record) {
  const Json& rows = record["rows"];
  std::string text = heading(record) + question_text(rows[0]);
  if (rows[0]["details"].contains("status"))
    return text + "\nFAIL: A is singular, so there is no solution to judge by.\n";
  const bool single = rows[0]["count"] == 1;
  if (single && !rows[0]["worst"].is_null()) {
    const Json& worst = rows[0]["worst"];
    const Json& condition = rows[0]["details"]["condition"];
    text +=
        fmt::format("  the exact value is {}{}\n",
                    worst["exact"].is_null() ? "near " + value_text(worst["rounded"], rows[0])
                                             : exact_text(worst["exact"], 17),
                    condition.is_null() ? "" : ", with a condition number of " + figure_text(condition, 2));
  }
  Table table({"output", "format", single ? ">value" : ">median ULP", ">max ULP", ">max abs", ">misrounded",
               ">of honest", ">of proven", "verdict"});
  std::string findings;
  std::string testing;
  std::set<std::string> formats_seen;
  for (const Json& row : rows) {
    const Json& details = row["details"];
    table.add({output_name(row), row["format"],
               single && !row["worst"].is_null() ? value_text(row["worst"]["got"], row)
                                                 : figure_text(details["median_ulp"], 3),
               figure_text(row["max_ulp"], 3), figure_text(row["max_abs"], 3), figure_text(row["misrounded"]),
               figure_text(details["honest_share"], 3), figure_text(details["proven_share"], 3),
               verdict_text(row)});
    findings += finding_lines(row);
    if (formats_seen.insert(row["format"].get<std::string>()).second) testing += testing_text(row);
  }
  return text + "\n" + table.text("  ") + "\n" + findings + testing +
         fmt::format(
             "\nof honest is the error over what is allowed: {} times what honest implementations reach on "
             "this input,\n"
             "up to the proven bound. of proven is the error over that bound. Both fail above 1, at any "
             "element.\n",
             figure_text(rows[0]["details"]["margin"]));
}

}  // namespace ulplab::report
