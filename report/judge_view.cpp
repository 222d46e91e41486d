#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "report/array_view.hpp"
#include "report/cause_view.hpp"

namespace ulplab::report {
namespace {

std::string output_name(const Json& row) { return shortened(row["subject"], 40); }

// The row, with only the arrays from `first` to `last` of those that were read.
Json with_inputs(Json row, size_t first, size_t last) {
  Json& inputs = row["details"]["inputs"];
  inputs = Json(inputs.begin() + static_cast<i64>(first), inputs.begin() + static_cast<i64>(last));
  return row;
}

std::string reference_name(const Json& row) {
  const Json& params = row["params"];
  return params[params["op"] == "function" && params["ref"].is_string() ? "ref" : "op"];
}

std::string question_text(const Json& row) {
  const Json& params = row["params"];
  const Json asked = with_inputs(row, 0, row["details"]["inputs"].size() - 1);
  std::vector<std::string> parts;
  for (const Json& input : asked["details"]["inputs"]) {
    if (params["op"] == "function" && input.contains("whole") &&
        input.value("label", "").starts_with("indices"))
      continue;
    parts.push_back(fmt::format(
        "{} ({} in {})", input.value("label", ""), shape_text(input["shape"]),
        input.contains("whole") && input["format"] == "f64" ? "whole numbers" : input.value("format", "")));
  }
  if (parts.size() > 8) parts = {parts[0], parts[1], parts[2], fmt::format("and {} more", parts.size() - 3)};
  std::string text = fmt::format("{} of {}", reference_name(row), fmt::join(parts, ", "));
  for (const char* key :
       {"ref", "axis", "ddof", "eps", "scale", "window", "softcap", "operands", "accumulate", "promote"}) {
    const Json value = params.value(key, Json());
    if (value.is_null() || (value.is_string() && value == reference_name(row)) ||
        (value.is_array() && asked["details"]["inputs"][0]["shape"].size() == 1))
      continue;
    std::string shown = value.is_string() ? shortened(value, 80) : value.dump();
    if (value.is_array()) shown = shown.substr(1, shown.size() - 2);
    text += fmt::format(", {} {}", key, shown);
  }
  if (params.value("causal", false)) text += ", causal";
  const Json blocks = row["details"].value("blocks", Json::object());
  for (const auto& [label, block] : blocks.items())
    text += fmt::format("\n  {} has a scale for each block of {}", label, shape_text(block));
  return text + "\n" + reading_notes(asked);
}

bool has_own_bounds(const Json& row) { return row["bounds"][0]["measure"] != "share"; }

std::string grade_text(const Json& grade) {
  if (grade == "rounded") return "correctly rounded";
  return grade == "fused" ? "as accurate as a fused kernel" : "as accurate as the reference run step by step";
}

std::string group_text(const Json& group, const Json& row) {
  if (group["kind"] == "whole") return "the whole output";
  return fmt::format("the {} that starts at {}", group.value("kind", ""), place_text(group["first"], row));
}

std::string diagnosis_text(const Json& row) {
  const Json& details = row["details"];
  if (details["diagnosis"] == "explained") return fmt::format("it is {}.", grade_text(details["grade"]));
  if (details.contains("near_tie"))
    return "some places differ where the values nearly tie, and rounding may have chosen them. Judge the "
           "values.";
  if (details.contains("blurred_codes"))
    return "this reference cannot tell. Its 16-bit steps may change so many codes that not quantising at all "
           "would "
           "pass,\n  and the output does not round just as it does. Work in f32 up to the step that "
           "quantises, or as the kernel does.";
  if (details.contains("coarse_unit"))
    return "it is near neither an f32 sum nor a known tensor core's, but on this data fast accumulation "
           "could "
           "lose as much.\n  If the kernel does not use that, give --promote 128.";
  if (details.contains("no_power")) {
    const Json& blind = details["no_power"];
    return fmt::format(
        "this data cannot tell. Over {}, rounding alone may reach {}, and a typical result is {}.\n"
        "  Try smaller scores or logits, a mask that leaves each row a key, terms that cancel less, or a "
        "wider format.",
        group_text(blind, row), figure_text(blind["limit"], 3), figure_text(blind["typical"], 3));
  }
  if (details["diagnosis"] == "undecided") {
    return details.contains("opaque")
               ? "its error is beyond the limits, but an opaque step may have made it."
               : "the truth or the limit of some elements is not known well enough to say.";
  }
  if (details.contains("systematic"))
    return fmt::format(
        "each element is within its limit, but together they are off by {} times what chance gives.",
        figure_text(details["systematic"]["spreads"], 3));
  if (details.value("accumulation", Json::object()).contains("forbidden"))
    return "each element is within its limit, but the sums were not added up as was demanded.";
  if (!details["grade"].is_null())
    return fmt::format("it is only {}, and the grade {} was demanded.", grade_text(details["grade"]),
                       row["params"].value("like", "eager"));
  const Json& matches = details["matches"];
  if (details["diagnosis"] == "impossible" && !matches.empty() && matches[0]["honest"])
    return "a step overflows or underflows, as it does in a usual order of operations.";
  if (row["special_mismatches"] != 0) return "rounding does not explain a NaN or an infinity.";
  if (details["diagnosis"] == "impossible")
    return "no rounding of the reference's steps can explain its error.";
  return details["beyond"] == 0 && row["params"]["op"] == "solve"
             ? "its residual is larger than a stable elimination leaves."
             : "its error is larger than rounding gives on this data.";
}

std::string excess_text(const Json& row) {
  const Json& details = row["details"];
  const Json& bound = row["bounds"][0];
  std::string text;
  if (bound.contains("index") && bound.contains("allowed") &&
      figure_value(bound["error"]) > figure_value(bound["allowed"]) && details["diagnosis"] != "explained") {
    const std::string worst =
        fmt::format("{} is off by {}, where the limit is {}", place_text(bound["index"], row),
                    figure_text(bound["error"], 3), figure_text(bound["allowed"], 3));
    const Json& failures =
        row["params"].value("like", "") == "rounded" ? row["misrounded"] : details["beyond"];
    text = row["count"] == 1 ? fmt::format("  T{}.\n", worst.substr(1))
                             : fmt::format("  {} of {} fail; {}.\n", figure_text(failures),
                                           counted(row["count"], "element"), worst);
  }
  if (const Json group = details.value("group", Json()); !group.is_null() && row["count"] != 1) {
    text += fmt::format("  Over {} the error is {} times the expected one, where the limit is {}.\n",
                        group_text(group, row), figure_text(group["spreads"], 3),
                        figure_text(group["allowed"], 3));
  }
  const Json choices = details.value("passes_with", Json::object());
  for (const auto& [option, format] : choices.items()) {
    text += fmt::format("  It passes with --{} {}, {}.\n", option, format.get<std::string>(),
                        details.value("causes", Json()).empty()
                            ? "but so would any bug of its size: use that only if you know the kernel does it"
                            : "if that is what the kernel means to do");
  }
  return text;
}

// Only if nothing but tensor cores gives its bits, since a short or a coarse sum is the same anywhere.
std::string gpus_text(const Json& details) {
  std::vector<std::string> gpus;
  for (const Json& match : details["matches"]) {
    if (!match.contains("gpus")) return "";
    for (const std::string gpu : match["gpus"]) {
      if (std::ranges::count(gpus, gpu) == 0) gpus.push_back(gpu);
    }
  }
  return gpus.empty() ? ""
                      : fmt::format("  It has the bits of the tensor cores of: {}.\n", fmt::join(gpus, ", "));
}

// What a pass must not hide either.
std::string remarks_text(const Json& row) {
  const Json& details = row["details"];
  std::string text = gpus_text(details);
  if (details.contains("accumulation"))
    text += details["accumulation"]["kind"] == "fast"
                ? "  It used fast accumulation: the whole sum stayed in the tensor core, with 13 bits.\n"
                : "  It did not use fast accumulation: its sums moved to f32 after each 128 terms.\n";
  if (const Json errors = details.value("relative_l2", Json()); !errors.is_null())
    text += fmt::format(
        "  The relative L2 error is {} from the kernel, {} from the quantisation, and {} in all.\n",
        figure_text(errors["kernel"], 3), figure_text(errors["quantisation"], 3),
        figure_text(errors["both"], 3));
  if (details.contains("opaque"))
    text += fmt::format("  PyTorch evaluated these in f64, and they have no error model: {}.\n",
                        names_text(details["opaque"], 8));
  if (details.contains("masked_rows") && !row["params"].contains("masked_rows"))
    text += fmt::format("  A query that sees no key gives {0} here, as with --masked-rows {0}.\n",
                        details.value("masked_rows", ""));
  for (const Json& finding : details.value("findings", Json::array()))
    text += fmt::format("  {}\n", finding.value("text", ""));
  return text;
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

std::string own_tolerance_text(const Json& row) {
  const Json& outside = row["details"]["tolerance"]["outside"];
  if (outside.is_null()) return "";
  return outside == 0 ? "  It passes your tolerance.\n"
                      : fmt::format("  It fails your tolerance in {}.\n", counted(outside, "element"));
}

std::string finding_lines(const Json& row, bool in_ulp) {
  const Json& details = row["details"];
  const size_t arrays = details["inputs"].size();
  Json own = with_inputs(row, arrays - 1, arrays);
  own["details"]["inputs"][0]["changed"] = 0;  // Printed digits rarely name a value exactly.
  std::string text = fmt::format("{}: {}{}\n", output_name(row), diagnosis_text(row),
                                 has_own_bounds(row) ? " Its verdict is by your own bound." : "") +
                     reading_notes(own) + specials_text(row) + excess_text(row) + clusters_text(row) +
                     heat_text(row) + causes_text(row) + remarks_text(row);
  if (in_ulp && row["count"] != 1 && figure_value(details["condition"]) > 100)
    text += fmt::format("  The most ULP are at {}, where the condition number is {}.\n",
                        place_text(row["worst"]["index"], row), figure_text(details["condition"], 2));
  if (in_ulp && row["undecided"] != 0)
    text += fmt::format("  The rounding of {} is undecided, so the maxima may be too low.\n",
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
  return text + own_tolerance_text(row);
}

std::string testing_text(const Json& row, bool in_detail) {
  const Json& details = row["details"];
  const bool is_eager = row["bounds"][0].value("source", "").ends_with("eager");
  std::string text = fmt::format(
      "\nTo test {} on this data, if it is to be {}:\n",
      row["params"].contains("result") ? output_name(row) : "an output in " + row.value("format", ""),
      grade_text(is_eager ? "eager" : "fused"));
  text += suggestion_text(row) + audit_text(row);
  if (details["blind"] != 0 && 2 * details["blind"].get<u64>() >= row["count"])
    text += "  Rounding alone can exceed the result, so even a zero would pass the judge in " +
            counted(details["blind"], "element") + ".\n";
  if (in_detail && details["replayed"] != row["count"])
    text += fmt::format("  The replays ran on {} of the elements; the truth and the limits cover all.\n",
                        figure_text(details["replayed"]));
  return text;
}

std::string pass_line(const Json& row) {
  const Json& details = row["details"];
  return fmt::format("pass: {} is {} ({} in {}, {}{})\n", output_name(row), grade_text(details["grade"]),
                     reference_name(row), row.value("format", ""), counted(row["count"], "element"),
                     details["truth"] == "proven" ? "" : ", estimated truth") +
         (details["not_finite"] == 0 ? "" : specials_text(row)) + remarks_text(row) + own_tolerance_text(row);
}

// An error in ULP is large wherever the truth is near 0, so it is shown only to those who ask for it.
std::string table_text(const Json& rows, bool in_ulp) {
  const bool single = std::ranges::all_of(rows, [](const Json& row) { return row["count"] == 1; });
  std::vector<std::string> headings{"output", "format"};
  if (single) headings.emplace_back(">value");
  if (in_ulp) headings.insert(headings.end(), {">median ULP", ">max ULP", ">max abs", ">misrounded"});
  headings.insert(headings.end(), {"grade", ">error/limit", "verdict"});
  Table table(headings);
  for (const Json& row : rows) {
    const Json& details = row["details"];
    std::vector<std::string> cells{output_name(row), row["format"]};
    const Json witness = row["worst"].is_null() ? details.value("special_mismatch", Json()) : row["worst"];
    if (single) cells.push_back(witness.is_null() ? "-" : value_text(witness["got"], row));
    if (in_ulp) {
      cells.insert(cells.end(), {figure_text(details["median_ulp"], 3), figure_text(row["max_ulp"], 3),
                                 figure_text(row["max_abs"], 3), figure_text(row["misrounded"])});
    }
    cells.insert(cells.end(),
                 {details["grade"].is_null() ? "none" : details.value("grade", ""),
                  row["special_mismatches"] == 0 ? figure_text(details["honest_share"], 3) : "inf",
                  verdict_text(row)});
    table.add(cells);
  }
  return table.text("  ");
}

std::string value_line(const Json& row) {
  if (row["count"] != 1 || row["worst"].is_null()) return "";
  const Json& worst = row["worst"];
  const Json& condition = row["details"]["condition"];
  return fmt::format(
      "  the exact value is {}{}\n",
      worst["exact"].is_null() ? "near " + value_text(worst["rounded"], row) : exact_text(worst["exact"], 17),
      condition.is_null() ? "" : ", with a condition number of " + figure_text(condition, 2));
}

}  // namespace

std::string judge_view(const Json& record, bool details) {
  const Json& rows = record["rows"];
  const Json& first = rows[0];
  const bool in_ulp = details || has_own_bounds(first);
  if (!in_ulp && std::ranges::all_of(rows, [](const Json& row) { return row["verdict"] == "pass"; })) {
    std::string text;
    for (const Json& row : rows) text += pass_line(row);
    return text + reading_notes(with_inputs(first, 0, first["details"]["inputs"].size() - 1)) +
           audit_text(first);
  }
  std::string text = heading(record) + question_text(first);
  if (first["details"].contains("status"))
    return text + "\nFAIL: A is singular, so there is no solution to judge by.\n";
  const bool of_one_result = rows.size() == 1 || !first["params"].contains("result");
  text += (of_one_result ? value_line(first) : "") + "\n" + table_text(rows, in_ulp) + "\n";
  std::string testing;
  std::set<std::string> formats_seen;
  for (const Json& row : rows) {
    if (details || of_one_result || row["verdict"] != "pass") text += finding_lines(row, in_ulp);
    if (!of_one_result && details) testing += testing_text(row, details);
  }
  // An output that fails is the one to check the advice against.
  for (const bool failing : {true, false}) {
    for (const Json& row : rows) {
      const bool is_asked = details || row["params"].contains("rtol") || (failing && !has_own_bounds(row));
      if (of_one_result && is_asked && failing == (row["verdict"] == "fail") &&
          formats_seen.insert(row["format"].get<std::string>()).second)
        testing += testing_text(row, details);
    }
  }
  if (std::ranges::any_of(rows, [](const Json& row) { return row["details"]["truth"] != "proven"; }))
    text += "The truth is estimated in binary64, without a proof.\n";
  return text + testing;
}

}  // namespace ulplab::report
