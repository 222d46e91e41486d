#include "report/table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::report {

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_.push_back(heading.starts_with('>'));
    heading.erase(0, right_.back() ? 1 : 0);
  }
  add(std::move(headings));
}

std::string Table::text(std::string_view indent) const {
  const auto runs_on = [&](const auto& row, size_t column) {
    return row.size() < right_.size() && column + 1 == row.size();
  };
  std::vector<size_t> widths(right_.size());
  for (const auto& row : rows_) {
    for (size_t c = 0; c < row.size(); ++c)
      widths[c] = std::max(widths[c], runs_on(row, c) ? 0 : row[c].size());
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t c = 0; c < row.size(); ++c) {
      line += right_[c] && !runs_on(row, c) ? fmt::format("{:>{}}  ", row[c], widths[c])
                                            : fmt::format("{:<{}}  ", row[c], widths[c]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string heading(const Json& record) {
  const Json& environment = record["environment"];
  std::vector<std::string> libraries;
  if (environment["cuda"].is_string()) libraries.push_back("CUDA " + environment.value("cuda", ""));
  if (const Json nvrtc = environment.value("nvrtc", Json()); !nvrtc.is_null() && nvrtc != environment["cuda"])
    libraries.push_back("NVRTC " + nvrtc.get<std::string>());
  if (libraries.empty()) libraries.push_back(environment.value("libm", ""));
  const u64 ranks = environment.value("ranks", 1);
  return fmt::format("ulplab {} on {}{} ({}, MPFR {})\n{}\n", record.value("experiment", ""),
                     ranks > 1 ? fmt::format("{} ranks, each on ", ranks) : "",
                     environment.value("device", ""), fmt::join(libraries, ", "),
                     environment.value("mpfr", ""), unused_gpu_text(environment.value("gpu_unused", "")));
}

std::string unused_gpu_text(const std::string& reason) {
  return reason.empty() ? "" : fmt::format("A GPU is present and was not used: {}.\n", reason);
}

std::string figure_text(const Json& figure, int digits) {
  if (figure.is_null()) return "-";
  return figure.is_number_integer() ? grouped(figure.get<u64>())
                                    : fmt::format("{:.{}g}", figure_value(figure), digits);
}

std::string value_text(const Json& hex, const Json& row) {
  return decimal_text(figure_value(hex), format_named(row.value("format", "")));
}

std::string exact_text(const Json& exact, size_t digits) {
  std::string text = exact.is_null() ? "-" : exact;
  const size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  const std::string sign = text.starts_with('-') ? "-" : "";
  const int exponent = std::stoi(text.substr(mark + 1));
  std::string figures = text.substr(sign.size(), mark - sign.size()).erase(1, 1);
  figures.erase(figures.find_last_not_of('0') + 1);
  const std::string more = figures.size() > digits ? "..." : "";
  figures.resize(std::min(figures.size(), digits));
  const bool plain = exponent >= -4 && exponent < static_cast<int>(digits);
  if (plain && exponent < 0)
    return fmt::format("{}0.{}{}{}", sign, std::string(-1 - exponent, '0'), figures, more);
  const size_t whole = plain ? exponent + 1 : 1;
  figures.resize(std::max(figures.size(), whole), '0');
  if (figures.size() > whole) figures.insert(whole, ".");
  return sign + figures + more + (plain ? "" : text.substr(mark));
}

std::string duration_text(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} s", seconds);
}

std::vector<Group> by_input(const Json& rows) {
  std::vector<Group> groups;
  for (const Json& row : rows) {
    if (row["subject"] == rows[0]["subject"]) groups.emplace_back();
    groups.back().push_back(row);
  }
  return groups;
}

std::string reading_notes(const Json& row) {
  std::string text;
  const Json& inputs = row["details"]["inputs"];
  for (const Json& input : inputs) {
    const char* const ordinal = &input == &inputs[0] ? "first array" : "second array";
    const std::string which =
        inputs.size() > 1 || input.contains("label") ? input.value("label", ordinal) + ": " : "";
    for (const Json& note : input["notes"]) text += fmt::format("  {}{}\n", which, note.get<std::string>());
    if (input["changed"] == 0) continue;
    text += fmt::format(
        "  {}{} changed when rounded to {}{}{}\n", which, counted(input["changed"], "value"),
        input.value("format", row.value("format", "")),
        input["overflowed"] == 0 ? "" : ", and " + figure_text(input["overflowed"]) + " overflowed",
        input.value("label", "") == "GOT" ? "" : "; the truth is that of the rounded values");
  }
  return text;
}

std::string skipped_text(const Json& rows) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Json& row : rows) {
    if (row["verdict"] != "skipped") continue;
    std::vector<std::string>& names = by_reason[row["reason"]];
    if (std::ranges::count(names, row.value("subject", "")) == 0) names.push_back(row["subject"]);
  }
  std::string text;
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("Skipped {}: {}.\n", listed(names), reason);
  return text;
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

std::string verdict_text(const Json& judged) {
  std::string verdict = judged["verdict"];
  if (verdict == "no_bound") return "no bound";
  if (verdict != "fail") return verdict;
  const auto news = [](const Json& bound) {
    return bound["verdict"] == "fail" && !bound.value("known", false);
  };
  const bool fresh = judged.contains("bounds") ? std::ranges::any_of(judged["bounds"], news) : news(judged);
  return fresh ? "FAIL" : "FAIL (known)";
}

std::string reading_text(const Json& bound, std::string_view indent) {
  const Json reading = bound.value("reading", Json());
  return reading.is_null()
             ? ""
             : fmt::format("{}this is a break only if {}\n", indent, reading.get<std::string>());
}

}  // namespace ulplab::report
