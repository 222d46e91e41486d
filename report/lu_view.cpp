#include <algorithm>

#include <fmt/ranges.h>

#include "lab/stopwatch.hpp"
#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

std::string system_name(const Json& params) {
  if (!params.contains("gen")) return in_quotes(params.value("input", ""));
  return fmt::format("{} matrix{}", params.value("gen", ""),
                     params.value("trial", 1) > 1 ? " " + figure_text(params["trial"]) : "");
}

std::string system_heading(const Json& row) {
  const Json& params = row["params"];
  const Json& details = row["details"];
  return fmt::format(
      "{}: order {} in {}, b = {}{}\n{}  {}\n\n", system_name(params), figure_text(params["n"]),
      row.value("format", ""), params.contains("rhs") ? in_quotes(params.value("rhs", "")) : "A times ones",
      params.contains("refine") ? ", " + counted(params["refine"], "refinement") : "", reading_notes(row),
      details["status"] == "singular"
          ? "singular, of rank " + figure_text(details["rank"])
          : fmt::format(
                "condition number {} (1-norm, estimated)",
                details["condition"] == "inf" ? "above 1e308" : figure_text(details["condition"], 3)));
}

// What the elimination came to, if not a solution.
std::optional<std::string> breakdown(const Json& row) {
  const Json& details = row["details"];
  const std::string status = details.value("elimination", details["status"]);
  if (status == "solved") return std::nullopt;
  if (details["step"].is_null()) return "overflow in the solve";
  return fmt::format("{} at step {}", status == "zero_pivot" ? "zero pivot" : status,
                     figure_text(details["step"]));
}

std::string strategy_tables(const Group& group) {
  Table errors({"strategy", ">worst ULP", ">median ULP", ">forward", ">backward", ">componentwise",
                ">LAPACK ratio", "verdict"});
  Table courses(
      {"strategy", ">growth", ">smallest pivot", ">at step", ">row swaps", ">column swaps", ">time"});
  for (const Json& row : group) {
    const Json& details = row["details"];
    const auto cell = [&](const char* key) { return figure_text(details[key], 3); };
    if (row["verdict"] == "skipped") {
      errors.add({row["subject"], "skipped: " + row.value("reason", "")});
      continue;
    }
    if (const auto cause = breakdown(row)) {
      errors.add({row["subject"], fmt::format("{}: {}", *cause, verdict_text(row))});
    } else {
      errors.add({row["subject"], figure_text(row["max_ulp"], 3), cell("median_ulp"), cell("forward_error"),
                  cell("backward_error"), cell("componentwise_backward_error"), cell("lapack_ratio"),
                  verdict_text(row)});
    }
    courses.add({row["subject"], cell("growth"), cell("smallest_pivot"), cell("smallest_pivot_step"),
                 cell("row_swaps"), cell("column_swaps"), duration_text(row["seconds"])});
  }
  return errors.text() + "\n" + courses.text() + "\n";
}

std::string refinement_table(const Group& group) {
  const u64 steps = group[0]["params"].value("refine", 0);
  std::vector<u64> shown;
  std::vector<std::string> headings{"forward error after"};
  for (u64 step = 0; step <= steps; ++step) {
    if (step > 6 && step < steps) continue;
    shown.push_back(step);
    headings.push_back(">" + counted(step, "step"));
  }
  Table table(headings);
  for (const Json& row : group) {
    if (!row["details"].contains("refinement")) continue;
    std::vector<std::string> cells{row["subject"]};
    for (const u64 step : shown)
      cells.push_back(figure_text(row["details"]["refinement"][step]["forward_error"], 3));
    table.add(cells);
  }
  return steps == 0 ? "" : table.text() + "\n";
}

std::string solution_table(const Group& group) {
  std::vector<std::string> headings{"x", ">true"};
  std::vector<std::vector<std::string>> lines;
  for (const Json& row : group) {
    if (!row["details"].contains("solution")) continue;
    headings.push_back(">" + row.value("subject", ""));
    for (size_t i = 0; const Json& component : row["details"]["solution"]) {
      if (i == lines.size())
        lines.push_back(
            {std::to_string(i + 1), exact_text(component["exact"], row["format"] == "f64" ? 20 : 12)});
      lines[i++].push_back(value_text(component["got"], row));
    }
  }
  Table table(headings);
  for (const auto& line : lines) table.add(line);
  return lines.empty() ? "" : table.text() + "\n";
}

// The multipliers of the first `steps` columns are in parentheses.
std::string matrix_text(const Json& matrix, size_t steps, const Json& row) {
  Table table(std::vector<std::string>(matrix.size(), ">"));
  for (size_t i = 0; i < matrix.size(); ++i) {
    std::vector<std::string> cells;
    for (const Json& entry : matrix[i]) {
      const std::string text = value_text(entry, row);
      cells.push_back(cells.size() < std::min(i, steps) ? "(" + text + ")" : text + " ");
    }
    table.add(cells);
  }
  return table.text("    ").substr(1);
}

std::string trace_text(const Json& row) {
  const Json& trace = row["details"]["trace"];
  std::string text = fmt::format(
      "{}, with the multipliers in parentheses\n  {}\n{}", row.value("subject", ""),
      row["subject"] == "butterfly" ? "after mixing" : "start", matrix_text(trace["start"], 0, row));
  for (size_t k = 1; const Json& step : trace["steps"]) {
    const bool zero = figure_value(step["pivot"]) == 0;
    text += fmt::format("  step {}: ", k);
    if (step["row"] != k) text += fmt::format("swap rows {} and {}; ", k, figure_text(step["row"]));
    if (step["column"] != k) text += fmt::format("swap columns {} and {}; ", k, figure_text(step["column"]));
    text += fmt::format("pivot {}\n", value_text(step["pivot"], row));
    if (!zero && k < step["matrix"].size()) text += matrix_text(step["matrix"], k, row);
    ++k;
  }
  return text + "\n";
}

std::string traces(const Group& group) {
  std::string text;
  for (const Json& row : group) text += row["details"].contains("trace") ? trace_text(row) : "";
  return text;
}

// The median over the trials that finished, and how many did not or broke their bound.
std::string trials_cell(std::span<const Group> trials, size_t strategy, const char* key) {
  std::vector<double> values;
  size_t failed = 0;
  for (const Group& group : trials) {
    const Json& row = group[strategy];
    if (row["details"]["status"] == "solved") values.push_back(figure_value(row["details"][key]));
    failed += static_cast<size_t>(row["verdict"] == "fail");
  }
  std::string text = values.empty() ? trials[0][strategy]["details"].value("status", "")
                                    : fmt::format("{:.3g}", median(values));
  if (!values.empty() && values.size() < trials.size()) text += fmt::format(" ({} solved)", values.size());
  if (failed == 0) return text;
  return text + (trials.size() == 1 ? " FAIL" : fmt::format(" {} FAIL", failed));
}

std::string sweep_table(const std::vector<Group>& groups, const char* key) {
  std::vector<std::string> headings{"matrix", ">n", ">condition"};
  for (const Json& row : groups[0]) {
    if (row["verdict"] != "skipped") headings.push_back(">" + row.value("subject", ""));
  }
  Table table(headings);
  for (auto first = groups.begin(); first != groups.end();) {
    const auto last = std::find_if(first + 1, groups.end(), [](const Group& group) {
      return group[0]["params"].value("trial", 1) == 1;
    });
    const Json& params = (*first)[0]["params"];
    std::vector<double> conditions;
    for (const Group& group : std::span(first, last))
      conditions.push_back(figure_value(group[0]["details"]["condition"]));
    std::vector<std::string> cells{params["gen"], figure_text(params["n"]),
                                   fmt::format("{:.3g}", median(conditions))};
    for (size_t s = 0; s < first->size(); ++s) {
      if ((*first)[s]["verdict"] != "skipped") cells.push_back(trials_cell({first, last}, s, key));
    }
    table.add(cells);
    first = last;
  }
  return table.text();
}

std::string sweep(const std::vector<Group>& groups, const Json& diagnoses) {
  const bool trials = std::ranges::any_of(
      groups, [](const Group& group) { return group[0]["params"].value("trial", 1) > 1; });
  const std::string suffix =
      fmt::format(" in {}{}", groups[0][0].value("format", ""), trials ? ", the median of the trials" : "");
  std::string text =
      fmt::format("Growth{}; a broken bound is marked FAIL\n\n{}\nForward error{}\n\n{}\n", suffix,
                  sweep_table(groups, "growth"), suffix, sweep_table(groups, "forward_error"));
  text += skipped_text(groups[0]);
  const auto failing = std::ranges::find_if(groups, [](const Group& group) {
    return std::ranges::any_of(group, [](const Json& row) { return row["verdict"] == "fail"; });
  });
  const Group& told = failing != groups.end() ? *failing : groups.back();
  return text + fmt::format("{} ({}, order {}):\n{}\n",
                            failing != groups.end() ? "The first failure" : "The last system",
                            system_name(told[0]["params"]), figure_text(told[0]["params"]["n"]),
                            diagnoses[&told - groups.data()].value("text", ""));
}

}  // namespace

std::string lu_view(const Json& record) {
  const std::vector<Group> groups = by_input(record["rows"]);
  const bool traced =
      std::ranges::any_of(groups[0], [](const Json& row) { return row["details"].contains("trace"); });
  if (groups.size() > 2 && !traced) return heading(record) + sweep(groups, record["diagnoses"]);
  std::vector<std::string> parts;
  parts.reserve(groups.size());
  for (const Group& group : groups) {
    parts.push_back(system_heading(group[0]) + traces(group) + solution_table(group) +
                    strategy_tables(group) + refinement_table(group) +
                    record["diagnoses"][parts.size()].value("text", "") + "\n");
  }
  return fmt::format("{}{}", heading(record), fmt::join(parts, "\n"));
}

}  // namespace ulplab::report
