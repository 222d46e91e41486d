#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

// Beyond this many rows, only those that need attention are explained.
constexpr size_t few_rows = 4;

bool is_sample(const Json& row) { return row["params"].contains("samples"); }

// Whether a maximum could be larger than it is shown.
bool falls_short(const Json& found, const Json& ceiling) {
  return figure_text(found) != figure_text(ceiling);
}

bool is_bracketed(const Json& row) {
  return falls_short(row["max_ulp"], row["max_ulp_upper"]) ||
         falls_short(row["max_abs"], row["details"]["max_abs_upper"]);
}

std::string count_text(u64 count) {
  return count > 1U << 16 && std::has_single_bit(count) ? fmt::format("2^{}", std::countr_zero(count))
                                                        : grouped(count);
}

std::string inputs_text(const Json& row) {
  const std::string size = count_text(row["count"]);
  if (is_sample(row)) return size + " sampled";
  return row["exhaustive"] ? "all " + size : size;
}

std::vector<std::string> figure_cells(const Json& figures, const Json& details, bool lower_bound) {
  const Json speed = details.value("calls_per_second", Json());
  return {(lower_bound && !figures["max_ulp"].is_null() ? ">=" : "") + figure_text(figures["max_ulp"]),
          figure_text(figures["max_steps"]),
          figure_text(figures["max_abs"], 3),
          figure_text(figures["misrounded"]),
          figure_text(figures["special_mismatches"]),
          figure_text(details["mean_signed_ulp"], 2),
          speed.is_null()
              ? "-"
              : fmt::format("{:.{}f}", figure_value(speed) / 1e9, figure_value(speed) < 1e10 ? 3 : 0)};
}

std::string flags_of(const Json& row) { return printable(row["params"].value("flags", "")); }

// A long expression is cut short, and then its number tells it from the others.
std::string subject_cell(const Json& rows, const Json& row) {
  constexpr size_t most = 44;
  const std::string subject = row["subject"];
  if (subject.size() <= most) return shortened(subject, most);
  return fmt::format("#{} {}", 1 + (&row - &rows[0]), shortened(subject, most - 3));
}

std::string overview(const Json& rows, bool with_regions, bool by_flags) {
  Table table({by_flags ? "subject, and flags" : "subject", "format", "inputs", ">max ULP", ">steps",
               ">max abs", ">misrounded", ">special", ">mean ULP", ">Gcalls/s", "verdict"});
  const auto add = [&](std::vector<std::string> cells, const std::vector<std::string>& figures,
                       std::string verdict) {
    cells.insert(cells.end(), figures.begin(), figures.end());
    cells.push_back(std::move(verdict));
    table.add(std::move(cells));
  };
  for (const Json& row : rows) {
    const bool variant = by_flags && flags_of(row) != flags_of(rows[0]);
    const std::string name = variant ? "  " + shortened(flags_of(row), 42) : subject_cell(rows, row);
    if (row["verdict"] == "skipped") {
      table.add({name, row["format"], "skipped: " + row.value("reason", "")});
      continue;
    }
    const bool lower_bound = is_sample(row) || is_bracketed(row);
    add({name, row["format"], inputs_text(row)}, figure_cells(row, row["details"], lower_bound),
        verdict_text(row) + (row["undecided"] == 0
                                 ? ""
                                 : fmt::format("; leaves out {} undecided", figure_text(row["undecided"]))));
    for (const Json& region : with_regions ? row["details"]["regions"] : Json::array()) {
      add({"", "", region["domain"]}, figure_cells(region, region, lower_bound), "");
    }
  }
  return table.text();
}

// The command that measures this row's subject again.
std::string replay_command(const Json& row, const Json& environment) {
  const Json& params = row["params"];
  std::string replay = "ulplab math";
  if (!params.contains("expr") && !params.contains("function"))
    replay += " " + shell_word(row.value("subject", ""));
  for (const char* key : {"source", "library", "function", "expr", "ref", "flags"}) {
    if (params.contains(key)) replay += fmt::format(" --{}={}", key, shell_word(params.value(key, "")));
  }
  for (const Json& option : params.value("preprocessor", Json::array()))
    replay += " " + shell_word(option.get<std::string>());
  if (row["format"] != "f32") replay += " --format " + row.value("format", "");
  if (params.contains("native")) replay += " --native";
  if (environment.value("emulated", false)) return replay + " --device emulate:h100";
  return environment["cuda"].is_null() ? replay + " --device cpu" : replay;
}

std::string witness_text(const Json& witness, const Json& row, const Json& environment) {
  if (witness.is_null()) return "it gives NaN, and the truth is a number, which MPFR cannot narrow down\n";
  std::vector<std::string> decimals;
  for (const Json& input : witness["input"]) decimals.push_back(value_text(input, row));
  const std::string at = fmt::to_string(fmt::join(witness["input"].get<std::vector<std::string>>(), ","));
  const std::string replay = row["params"].contains("callable")
                                 ? fmt::format("ulplab.sweep(..., at=\"{}\")", at)
                                 : fmt::format("{} --at={}", replay_command(row, environment), at);
  std::string truth = "the correct result is " + value_text(witness["rounded"], row);
  // A truth that looks like its rounding, as erf(10) does to 40 digits, would only mislead.
  const std::string exact = exact_text(witness["exact"], row["format"] == "f64" ? 21 : 12);
  if (witness["ulp"] != 0 && exact != "-" && exact != value_text(witness["rounded"], row))
    truth += fmt::format(" (from {})", exact);
  return fmt::format("at {} it gives {}; {}\n      {}\n", fmt::join(decimals, ", "),
                     value_text(witness["got"], row), truth, replay);
}

std::string range_text(const Json& ends, const Json& row) {
  if (ends[0] == ends[1]) return value_text(ends[0], row);
  return fmt::format("[{}, {}]", value_text(ends[0], row), value_text(ends[1], row));
}

// Where along x the special mismatches, the flushes or the undecided inputs lie.
std::string ranges_text(const Json& row, const char* kind) {
  constexpr size_t most = 6;
  const Json& ranges = row["details"]["ranges"][kind];
  std::string text;
  for (size_t i = 0; i < std::min(most, ranges.size()) && row["count"] != 1; ++i) {
    text += fmt::format("    x in {}: {}", range_text(ranges[i]["range"], row),
                        counted(ranges[i]["count"], "input"));
    if (const Json first = ranges[i].value("first", Json()); !first.is_null() && first["input"].size() == 1)
      text += fmt::format("; it gives {} from {}", value_text(first["got"], row),
                          value_text(first["input"][0], row));
    text += "\n";
  }
  return ranges.size() > most
             ? text + fmt::format("    and {} more, in the record\n", counted(ranges.size() - most, "range"))
             : text;
}

const char* advice(const Json& row) {
  if (row["params"].contains("callable"))
    return "give a better-conditioned reference, without cancellation or overflow there, or raise "
           "confirm_limit=";
  if (row["count"] == 1 && row["subject"] == row["params"].value("expr", ""))
    return "give a better-conditioned --ref, without cancellation or overflow there";
  return row["params"].contains("expr") || row["params"].contains("ref")
             ? "give a better-conditioned --ref, without cancellation or overflow there, or raise "
               "--confirm-limit"
             : "raise --confirm-limit";
}

std::string bound_text(const Json& bound, const Json& row, const Json& environment) {
  std::string text =
      fmt::format("  bound: {} <= {}, {} ({}): observed {}{}, {}\n", bound.value("measure", ""),
                  bound.value("formula", figure_text(bound["limit"], 6)),
                  bound["domain"] == "all" ? "all inputs" : bound.value("domain", ""),
                  bound.value("source", ""), figure_text(bound["observed"], 6),
                  bound.contains("formula") ? " of " + figure_text(bound["limit"]) : "", verdict_text(bound));
  if (bound["verdict"] == "undecided")
    return text + fmt::format("    inputs that MPFR has not decided could break it; {}\n", advice(row));
  if (bound["verdict"] != "fail") return text;
  text += reading_text(bound, "    ");
  if (figure_value(bound["observed"]) > figure_value(bound["limit"]))
    text += "    " + witness_text(bound["witness"], row, environment);
  if (bound.contains("special_mismatch")) {
    text += fmt::format("    special mismatches: {}; {}", figure_text(bound["special_mismatches"]),
                        witness_text(bound["special_mismatch"], row, environment));
  }
  std::vector<std::string> ranges;
  for (const Json& range : bound.value("breaks_in", Json::array())) {
    ranges.push_back(range_text(range, row));
  }
  return ranges.empty() || row["count"] == 1
             ? text
             : text + fmt::format("    every break found has x in {}\n", listed(ranges, 6));
}

// Neighbouring binades share a line while their ULP errors stay within a factor of 2, and, where those
// are large and say little, their absolute errors too.
std::string binades_text(const Json& row) {
  Table table({">x from", ">to", ">max ULP", ">max abs"});
  const Json binades = row["details"].value("binades", Json::array());
  const auto octave = [](double error, double least) { return std::ceil(std::log2(std::max(error, least))); };
  const auto kind = [&](const Json& binade) {
    const double ulp = figure_value(binade["max_ulp"]);
    return std::tuple(binade.value("from", "")[0], octave(std::min(ulp, 1024.0), 1),
                      ulp > 512 ? octave(figure_value(binade["max_abs"]), 0x1p-24) : 0);
  };
  for (size_t first = 0, end = 0; first < binades.size(); first = end) {
    double ulp = 0;
    double absolute = 0;
    for (; end < binades.size() && kind(binades[end]) == kind(binades[first]); ++end) {
      ulp = std::max(ulp, figure_value(binades[end]["max_ulp"]));
      absolute = std::max(absolute, figure_value(binades[end]["max_abs"]));
    }
    table.add({value_text(binades[first]["from"], row), value_text(binades[end - 1]["to"], row),
               figure_text(figure(ulp)), figure_text(figure(absolute), 3)});
  }
  return binades.empty() ? "" : table.text("  ");
}

std::string search_text(const Json& row, const Json& environment) {
  const Json search = row["details"].value("search", Json());
  if (search.is_null()) return "";
  const Json& worst = search["worst"];
  std::string text = fmt::format(
      "  search: {:.3g} more inputs in {:.2g} s reached {} ULP, and the sample {}\n",
      figure_value(search["inputs"]), figure_value(search["seconds"]),
      figure_text(worst.is_null() ? Json() : worst["ulp"], 7), figure_text(search["sample_max_ulp"], 7));
  if (row["special_mismatches"] == 0 && search["special_mismatches"] != 0)
    text += "    it found a special mismatch; " + witness_text(search["special_mismatch"], row, environment);
  return text;
}

std::string explanation(const Json& row, const Json& environment, bool details) {
  const Json& params = row["params"];
  std::string text =
      fmt::format("\n{} in {}{} ({})\n", shortened(row["subject"], 400), row.value("format", ""),
                  params.contains("flags") ? " under " + flags_of(row) : "",
                  printable(row["details"].value("implementation", "")));
  if (params.contains("ref")) text += fmt::format("  against {}\n", shortened(params["ref"], 400));
  if (!row["worst"].is_null())
    text += (row["count"] == 1 ? "  " : "  worst: ") + witness_text(row["worst"], row, environment);
  text += search_text(row, environment);
  for (const auto& [count, example, label] :
       {std::tuple("special_mismatches", "special_mismatch", "special mismatches"),
        {"flushed", "flushed", "flushed to zero"},
        {"wrong_zero_signs", "wrong_zero_sign", "zeros of the wrong sign"}}) {
    if (row[count] == 0) continue;
    if (row["count"] == 1) {
      text +=
          fmt::format("  {}: 1{}", label,
                      row["worst"].is_null() ? "; " + witness_text(row["worst"], row, environment) : "\n");
      continue;
    }
    text += fmt::format("  {}: {}; {}", label, figure_text(row[count]),
                        witness_text(row["details"]["examples"][example], row, environment));
    if (row["details"]["ranges"].contains(example)) text += ranges_text(row, example);
  }
  if (row["undecided"] != 0) {
    text += fmt::format("  undecided: {}, whose errors are at most {} ULP; {}\n{}",
                        counted(row["undecided"], "input"), figure_text(row["max_ulp_upper"]), advice(row),
                        ranges_text(row, "undecided"));
  } else if (is_bracketed(row)) {
    text += fmt::format(
        "  the screen cannot rank errors this close together; none is above {} ULP, or {} absolute\n",
        figure_text(row["max_ulp_upper"]), figure_text(row["details"]["max_abs_upper"], 3));
  }
  for (const Json& bound : row["bounds"]) text += bound_text(bound, row, environment);
  text += steps_text(row);
  if (row["details"].contains("no_steps"))
    text += fmt::format("  its steps are not shown: {}\n", printable(row["details"].value("no_steps", "")));
  return details ? fmt::format("{}\n{}\n{}", text, histogram_text(row), binades_text(row)) : text;
}

bool same_errors(const Json& a, const Json& b) {
  return std::ranges::all_of(
      std::array{"subject", "format", "worst", "max_abs", "misrounded", "special_mismatches", "flushed",
                 "wrong_zero_signs", "undecided", "verdict"},
      [&](const char* key) { return a[key] == b[key]; });
}

std::string host_note(const Json& rows) {
  const auto any = [&](std::string_view kind) {
    return std::ranges::any_of(
        rows, [&](const Json& row) { return row["details"].value("implementation", "").starts_with(kind); });
  };
  std::string text;
  if (any("host libm")) text += "The subject is the host's libm, to which CUDA's bounds do not apply.\n";
  if (any("host compiler"))
    text +=
        "The host compiler built your code, with the host's libm. A GPU's results will differ: --device "
        "emulate:h100 gives those.\n";
  return text;
}

}  // namespace

std::string math_view(const Json& record, bool details) {
  const Json& rows = record["rows"];
  const auto is_plain = [&](const Json& row) { return flags_of(row) == flags_of(rows[0]); };
  const auto subjects = static_cast<size_t>(std::ranges::count_if(rows, is_plain));
  const bool by_flags = subjects < rows.size();
  const bool few = subjects <= few_rows || details;
  std::string text = heading(record) + overview(rows, few && !by_flags, by_flags);
  if (std::ranges::any_of(rows, [](const Json& row) { return is_sample(row) && row["count"] != 0; })) {
    text += "\nThe maximum of a sample is a lower bound, and its verdict covers only the inputs tried.\n";
    if (std::ranges::any_of(rows, [](const Json& row) { return row["details"].contains("search"); }))
      text +=
          "The maxima and the verdict include a search for worse inputs, and the counts and the mean do "
          "not.\n";
  }
  text += host_note(rows);
  // Each subject's rows are together, with the one that has no more flags first.
  const size_t variants = rows.size() / subjects;
  for (size_t first = 0; first < rows.size(); first += variants) {
    std::vector<std::string> idle;
    for (size_t i = first; i < first + variants; ++i) {
      const Json& row = rows[i];
      if (row["verdict"] == "skipped") continue;
      if (i > first && same_errors(row, rows[first])) {
        idle.push_back(flags_of(row));
      } else if (few || row["verdict"] == "fail" || row["undecided"] != 0 || row["verdict"] == "undecided" ||
                 is_bracketed(row)) {
        text += explanation(row, record["environment"], details);
      }
    }
    if (few && !idle.empty()) text += fmt::format("\nThese figures do not change under {}.\n", listed(idle));
  }
  return text;
}

}  // namespace ulplab::report
