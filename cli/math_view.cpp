#include "cli/math_view.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "cli/table.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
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

std::string inputs_text(const Json& row) {
  const u64 count = row["count"];
  const std::string size = count > 1U << 16 && std::has_single_bit(count)
                               ? fmt::format("2^{}", std::countr_zero(count))
                               : grouped(count);
  if (is_sample(row)) return size + " sampled";
  return row["exhaustive"] ? "all " + size : size;
}

std::vector<std::string> figure_cells(const Json& figures, const Json& details, bool lower_bound) {
  const Json& speed = details["calls_per_second"];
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

std::string overview(const Json& rows, bool with_regions) {
  Table table({"subject", "format", "inputs", ">max ULP", ">steps", ">max abs", ">misrounded", ">special",
               ">mean ULP", ">Gcalls/s", "verdict"});
  const auto add = [&](std::vector<std::string> cells, const std::vector<std::string>& figures,
                       std::string verdict) {
    cells.insert(cells.end(), figures.begin(), figures.end());
    cells.push_back(std::move(verdict));
    table.add(std::move(cells));
  };
  for (const Json& row : rows) {
    if (row["verdict"] == "skipped") {
      table.add({row["subject"], row["format"], "skipped: " + row.value("reason", "")});
      continue;
    }
    const bool lower_bound = is_sample(row) || is_bracketed(row);
    add({row["subject"], row["format"], inputs_text(row)}, figure_cells(row, row["details"], lower_bound),
        verdict_text(row));
    for (const Json& region : with_regions ? row["details"]["regions"] : Json::array()) {
      add({"", "", region["domain"]}, figure_cells(region, region, lower_bound), "");
    }
  }
  return table.text();
}

std::string witness_text(const Json& witness, const Json& row, const Json& environment) {
  std::vector<std::string> decimals;
  for (const Json& input : witness["input"]) decimals.push_back(value_text(input, row));
  std::string replay = "ulplab math " + shell_word(row.value("subject", ""));
  if (row["format"] != "f32") replay += " --format " + row.value("format", "");
  if (row["params"].contains("flags")) replay += " --flags=" + shell_word(row["params"].value("flags", ""));
  if (environment["cuda"].is_null()) replay += " --device cpu";
  std::string truth = "the correct result is " + value_text(witness["rounded"], row);
  // A truth that looks like its rounding, as erf(10) does to 40 digits, would only mislead.
  const std::string exact = exact_text(witness["exact"], row["format"] == "f64" ? 21 : 12);
  if (witness["ulp"] != 0 && exact != "-" && exact != value_text(witness["rounded"], row))
    truth += fmt::format(" (from {})", exact);
  return fmt::format("at {} it gives {}; {}\n      {} --at={}\n", fmt::join(decimals, ", "),
                     value_text(witness["got"], row), truth, replay,
                     fmt::join(witness["input"].get<std::vector<std::string>>(), ","));
}

std::string bound_text(const Json& bound, const Json& row, const Json& environment) {
  std::string text =
      fmt::format("  bound: {} <= {}, {} ({}): observed {}{}, {}\n", bound.value("measure", ""),
                  bound.value("formula", figure_text(bound["limit"], 6)),
                  bound["domain"] == "all" ? "all inputs" : bound.value("domain", ""),
                  bound.value("source", ""), figure_text(bound["observed"], 6),
                  bound.contains("formula") ? " of " + figure_text(bound["limit"]) : "", verdict_text(bound));
  if (bound["verdict"] == "undecided")
    return text + "    inputs that MPFR has not seen could break it; raise --confirm-limit\n";
  if (bound["verdict"] != "fail") return text;
  if (figure_value(bound["observed"]) > figure_value(bound["limit"]))
    text += "    " + witness_text(bound["witness"], row, environment);
  if (bound.contains("special_mismatch")) {
    text += fmt::format("    special mismatches: {}; {}", figure_text(bound["special_mismatches"]),
                        witness_text(bound["special_mismatch"], row, environment));
  }
  std::vector<std::string> ranges;
  for (const Json& range : bound.value("breaks_in", Json::array())) {
    ranges.push_back(fmt::format("[{}, {}]", value_text(range[0], row), value_text(range[1], row)));
  }
  return ranges.empty() ? text : text + fmt::format("    every break found lies in {}\n", listed(ranges, 6));
}

std::string histogram_text(const Json& row) {
  Table table({">ULP above", ">up to", ">results", ""});
  for (const Json& bin : row["details"]["histogram"]) {
    const auto length =
        static_cast<size_t>(std::lround(50 * bin.value("count", 0.0) / row.value("count", 1.0)));
    table.add({figure_text(bin["from"]), figure_text(bin["to"]), figure_text(bin["count"]),
               std::string(length, '#')});
  }
  return table.text("  ");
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

std::string explanation(const Json& row, const Json& environment, bool details) {
  std::string text = fmt::format("\n{} in {} ({})\n", row.value("subject", ""), row.value("format", ""),
                                 row["details"].value("implementation", ""));
  if (!row["worst"].is_null())
    text += (row["count"] == 1 ? "  " : "  worst: ") + witness_text(row["worst"], row, environment);
  for (const auto& [count, example, label] :
       {std::tuple("special_mismatches", "special_mismatch", "special mismatches"),
        {"flushed", "flushed", "flushed to zero"},
        {"wrong_zero_signs", "wrong_zero_sign", "zeros of the wrong sign"}}) {
    if (row[count] == 0 || row["count"] == 1) continue;
    text += fmt::format("  {}: {}; {}", label, figure_text(row[count]),
                        witness_text(row["details"]["examples"][example], row, environment));
  }
  if (row["undecided"] != 0) {
    text += fmt::format(
        "  undecided: {}, whose errors are at most {} ULP; a higher --confirm-limit decides them\n",
        counted(row["undecided"], "input"), figure_text(row["max_ulp_upper"]));
  } else if (is_bracketed(row)) {
    text += fmt::format(
        "  the screen cannot rank errors this close together; none is above {} ULP, or {} absolute\n",
        figure_text(row["max_ulp_upper"]), figure_text(row["details"]["max_abs_upper"], 3));
  }
  for (const Json& bound : row["bounds"]) text += bound_text(bound, row, environment);
  return details ? fmt::format("{}\n{}\n{}", text, histogram_text(row), binades_text(row)) : text;
}

}  // namespace

std::string math_view(const Json& record, bool details) {
  const Json& rows = record["rows"];
  const bool few = rows.size() <= few_rows || details;
  std::string text = heading(record) + overview(rows, few);
  if (std::ranges::any_of(rows, [](const Json& row) { return is_sample(row) && row["count"] != 0; })) {
    text += "\nThe maximum of a sample is a lower bound, and its verdict covers only the inputs tried.\n";
  }
  if (record["environment"]["cuda"].is_null())
    text += "The subject is the host's libm, to which CUDA's bounds do not apply.\n";
  for (const Json& row : rows) {
    if (row["verdict"] != "skipped" &&
        (few || row["verdict"] == "fail" || row["verdict"] == "undecided" || is_bracketed(row))) {
      text += explanation(row, record["environment"], details);
    }
  }
  return text;
}

}  // namespace ulplab::cli
