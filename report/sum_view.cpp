#include <algorithm>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

bool is_finite_text(const Json& hex) { return hex.get<std::string>().find("0x") != std::string::npos; }

std::string input_name(const Json& params) {
  if (params.contains("gen")) return params.value("gen", "") + " data";
  const std::string first = in_quotes(params.value("input", ""));
  return params.contains("input2") ? first + " and " + in_quotes(params.value("input2", "")) : first;
}

std::string introduction(const Group& group) {
  const Json& row = group[0];
  const Json& params = row["params"];
  const std::string format = row["format"];
  std::string text = fmt::format(
      "{} of {}: {} in {}{}\n", params.value("op", ""), input_name(params), counted(params["n"], "value"),
      format, params.contains("accumulate") ? ", accumulated in " + params.value("accumulate", "") : "");
  text += reading_notes(row);
  const auto ran = std::ranges::find_if(group, [](const Json& other) { return !other["worst"].is_null(); });
  if (ran != group.end() && params["op"] != "scan") {
    const Json& worst = (*ran)["worst"];
    text += fmt::format("  exact {}, which rounds to {}\n", exact_text(worst["exact"], 25),
                        value_text(worst["rounded"], row));
  }
  return text + fmt::format("  condition number {}{}\n\n", figure_text(row["details"]["condition"], 3),
                            params["op"] == "scan" ? ", of the last prefix" : "");
}

// Each prefix of a scan has its own bound, so the most that any uses of it is shown.
std::string limit_text(const Json& bound) {
  std::string limit = figure_text(bound["limit"], 3);
  if (bound["measure"] != "abs") return limit + (bound["measure"] == "ulp" ? " ULP" : " steps");
  if (!bound.contains("index")) return limit;
  const double observed = figure_value(bound["observed"]);
  return fmt::format("{:.0f}% used", observed > 0 ? 100 * observed / figure_value(bound["limit"]) : 0);
}

std::string results(const Group& group) {
  const bool scan = group[0]["params"]["op"] == "scan";
  const bool spread =
      std::ranges::any_of(group, [](const Json& row) { return row["details"].contains("spread"); });
  std::vector<std::string> headings{"algorithm",  scan || spread ? ">worst result" : ">result",
                                    ">ULP error", ">steps",
                                    ">abs error", ">bound",
                                    ">time"};
  if (scan) headings.insert(headings.end(), {">at index", ">misrounded"});
  if (spread) headings.insert(headings.end(), {">distinct", scan ? ">last, ULP from" : ">ULP from", ">to"});
  headings.emplace_back("verdict");
  Table table(headings);
  for (const Json& row : group) {
    if (row["worst"].is_null()) {
      table.add({row["subject"],
                 row["verdict"] == "skipped" ? "skipped: " + row.value("reason", "") : "no results"});
      continue;
    }
    std::vector<std::string> limits;
    std::ranges::transform(row["bounds"], std::back_inserter(limits), limit_text);
    std::vector<std::string> cells{row["subject"],
                                   value_text(row["worst"]["got"], row),
                                   figure_text(row["max_ulp"]),
                                   figure_text(row["max_steps"]),
                                   figure_text(row["max_abs"], 3),
                                   limits.empty() ? "-" : listed(limits),
                                   duration_text(row["seconds"])};
    if (scan) cells.insert(cells.end(), {figure_text(row["worst"]["index"]), figure_text(row["misrounded"])});
    if (spread) {
      const Json& runs = row["details"]["spread"];
      cells.insert(cells.end(),
                   {figure_text(runs["distinct"]) + " of " + figure_text(runs["runs"]),
                    figure_text(runs["lowest"]["signed_ulp"]), figure_text(runs["highest"]["signed_ulp"])});
    }
    cells.push_back(verdict_text(row));
    table.add(cells);
  }
  return table.text();
}

template <class Test>
std::vector<std::string> subjects_where(const Group& group, const Test& test) {
  std::vector<std::string> names;
  for (const Json& row : group) {
    if (!row["worst"].is_null() && test(row)) names.push_back(row["subject"]);
  }
  return names;
}

std::string ranking(const Group& group) {
  double best = infinity();
  double worst = 0;
  const auto ranked = [](const Json& row) {
    return row["subject"] != "exact" && !row["max_ulp"].is_null() && row["special_mismatches"] == 0;
  };
  for (const Json& row : group) {
    if (ranked(row)) best = std::min(best, figure_value(row["max_ulp"]));
    if (ranked(row)) worst = std::max(worst, figure_value(row["max_ulp"]));
  }
  if (worst <= best) return "";
  const auto with = [&](double error) {
    return listed(
        subjects_where(group,
                       [&](const Json& row) { return ranked(row) && figure_value(row["max_ulp"]) == error; }),
        5);
  };
  return fmt::format("Most accurate, short of exact: {}.\nLeast accurate: {}.\n", with(best), with(worst));
}

// Why the results are what they are.
std::string causes(const Group& group) {
  const Json& first = group[0];
  const double condition = figure_value(first["details"]["condition"]);
  const bool variance = first["params"]["op"] == "variance";
  const bool inexact = !subjects_where(group, [](const Json& row) { return row["misrounded"] != 0; }).empty();
  std::string text;
  if (first["details"]["finite"] == false)
    return "The data holds an infinity or NaN, so only an exact algorithm has a bound.\n";
  if (condition >= 100 && variance && inexact) {
    text += fmt::format(
        "The mean is too large against the spread for the one-pass formula, which magnifies rounding errors "
        "by the square of the condition number, {:.3g}.\n",
        condition * condition);
  } else if (first["params"]["op"] == "scan") {
    if (inexact && condition > 1)
      text +=
          "The ULP error is largest where a prefix passes close to zero; read the absolute error beside "
          "it.\n";
  } else if (condition >= 100 && inexact) {
    text += fmt::format(
        "The sum cancels: its terms' sizes add up to {:.3g} times the result, and rounding errors are "
        "magnified as much.\n",
        condition);
  } else if (inexact && !variance) {
    text +=
        "Little cancels here. The order explains the gaps: a term loses its low bits when it is added to a "
        "much larger partial sum.\n";
  }
  const auto remedy = [](const char* option, const Json& format) {
    return format == "f64" ? "Scale the data down." : fmt::format("Try a wider {}.", option);
  };
  const auto mismatched = [&](bool fits) {
    return subjects_where(group, [&](const Json& row) {
      return row["details"].contains("special_mismatch") &&
             is_finite_text(row["details"]["special_mismatch"]["rounded"]) == fits;
    });
  };
  if (const auto names = mismatched(true); !names.empty()) {
    text += fmt::format("A partial result overflows though the true one fits, in {}. {}\n", listed(names, 5),
                        remedy("--accumulate", first["params"].value("accumulate", first["format"])));
  }
  const bool overflows = !subjects_where(group, [](const Json& row) {
                            return !is_finite_text(row["worst"]["rounded"]);
                          }).empty();
  if (overflows || !mismatched(false).empty())
    text += fmt::format("The true result overflows {}. {}\n", first.value("format", ""),
                        remedy("--format", first["format"]));
  return text;
}

std::string curve(const std::vector<Group>& groups) {
  std::vector<std::string> headings{"data", ">n", ">condition"};
  std::vector<std::string> skipped;
  for (const Json& row : groups[0])
    (row["verdict"] == "skipped" ? skipped : headings)
        .push_back((row["verdict"] == "skipped" ? "" : ">") + row.value("subject", ""));
  Table table(headings);
  for (const Group& group : groups) {
    std::vector<std::string> cells{group[0]["params"].value("gen", ""), figure_text(group[0]["params"]["n"]),
                                   figure_text(group[0]["details"]["condition"], 3)};
    for (const Json& row : group) {
      if (row["verdict"] == "skipped") continue;
      cells.push_back((row["special_mismatches"] != 0 ? "overflow" : figure_text(row["max_ulp"], 3)) +
                      (row["verdict"] == "fail" ? " FAIL" : ""));
    }
    table.add(cells);
  }
  return fmt::format(
      "ULP error of the {} in {}; a broken bound is marked FAIL\n\n{}{}",
      groups[0][0]["params"].value("op", ""), groups[0][0].value("format", ""), table.text(),
      skipped.empty() ? "" : fmt::format("\nSkipped, for want of a GPU: {}.\n", listed(skipped)));
}

}  // namespace

std::string sum_view(const Json& record) {
  const std::vector<Group> groups = by_input(record["rows"]);
  if (groups.size() > 2) return heading(record) + curve(groups);
  std::vector<std::string> parts;
  for (const Group& group : groups) {
    const std::string remarks = ranking(group) + causes(group);
    parts.push_back(introduction(group) + results(group) + (remarks.empty() ? "" : "\n" + remarks));
  }
  return fmt::format("{}{}", heading(record), fmt::join(parts, "\n"));
}

}  // namespace ulplab::report
