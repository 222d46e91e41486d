#include <fmt/ranges.h>

#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

std::string step_notes(const Json& step) {
  std::vector<std::string> notes;
  if (step.contains("event")) notes.push_back(step["event"]);
  if (step["special_mismatch"]) {
    notes.emplace_back("special mismatch");
  } else if (step["ulp"].is_null()) {
    notes.emplace_back("undecided");
  }
  if (step.contains("culprit")) notes.emplace_back("<- the digits are lost here");
  if (step.contains("unfused"))
    notes.push_back("contracted into an FMA or reordered; as written it gives " +
                    value_text(step["unfused"], step));
  return fmt::format("{}", fmt::join(notes, "; "));
}

}  // namespace

std::string steps_text(const Json& row) {
  const Json& details = row["details"];
  if (!details.contains("steps")) return "";
  Table table({"step", "type", ">value", ">exact", ">ULP", ">abs", ""});
  for (const Json& step : details["steps"]) {
    table.add({shortened(step.value("text", ""), 60), step.contains("integer") ? "int" : step["format"],
               value_text(step["value"], step), exact_text(step["exact"], step["format"] == "f64" ? 19 : 10),
               step.contains("integer") ? "-" : figure_text(step["ulp"], 3), figure_text(step["abs"], 3),
               step_notes(step)});
  }
  std::string text = "\n" + table.text("  ");
  if (row["params"].contains("ref"))
    text += "  These are errors against the expression's own meaning, and the row's is against --ref.\n";
  if (details.contains("better")) {
    const Json& better = details["better"];
    text += fmt::format("  {} does better here: it gives {}, which is off by {} ULP\n",
                        printable(better.value("text", "")), value_text(better["value"], better),
                        figure_text(better["ulp"], 3));
  }
  return text;
}

}  // namespace ulplab::report
