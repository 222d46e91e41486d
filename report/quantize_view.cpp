#include <fmt/ranges.h>

#include "report/array_view.hpp"

namespace ulplab::report {
namespace {

std::string percent_text(const Json& share) {
  return share == 0 ? "0" : figure_text(100 * share.get<double>(), 3) + "%";
}

std::string subject_text(const Json& row) {
  const Json& details = row["details"];
  if (details.contains("tensors")) {
    const u64 others = details["passed_over"];
    return fmt::format(
        "{}: {} in {}{}\n", shortened(row["params"]["checkpoint"], 60), counted(row["count"], "value"),
        counted(details["tensors"], "tensor"),
        others == 0 ? "" : fmt::format("; {} passed over, as lists, integers or codes", grouped(others)));
  }
  return fmt::format("{}: {} in {}\n", shortened(row["params"]["input"], 60),
                     shape_text(details["inputs"][0]["shape"]), row["params"].value("stored", "")) +
         reading_notes(row);
}

std::string blocks_text(const Json& row) {
  const Json& details = row["details"];
  if (details["not_finite"] == 0) return "";
  return fmt::format("  {}: {} NaN or infinite, and in no other figure; the array is not finite in {}.\n",
                     row.value("subject", ""), counted(details["not_finite"], "result"),
                     counted(details["not_finite_blocks"], "block"));
}

std::string comparison_text(const Json& rows) {
  const Json& first = rows[0]["details"];
  const bool bounded = !rows[0]["bounds"].empty();
  std::vector<std::string> headings{"scheme",      "rule",     ">bits",    ">error",
                                    ">scale bias", ">max abs", ">clipped", ">flushed"};
  if (first.contains("product_error")) headings.insert(headings.end(), {">product", ">with activations"});
  if (first.contains("tensors")) headings.insert(headings.end(), {">median", ">worst", "worst tensor"});
  if (bounded) headings.emplace_back("verdict");
  Table table(headings);
  std::string notes;
  for (Json before; const Json& row : rows) {
    const Json& details = row["details"];
    std::vector<std::string> cells{row["subject"],
                                   row["params"]["rule"],
                                   fmt::format("{:.3f}", details["bits"].get<double>()),
                                   figure_text(details["relative_l2"], 3),
                                   figure_text(details["scale_bias"], 2),
                                   figure_text(row["max_abs"], 3),
                                   percent_text(details["clipped_share"]),
                                   percent_text(details["flushed_share"])};
    for (const Json& error : details.value("product_error", Json())) cells.push_back(figure_text(error, 3));
    if (details.contains("tensors")) {
      const Json& worst = details["worst_tensors"][0];
      cells.insert(cells.end(), {figure_text(details["median_tensor"], 3),
                                 figure_text(worst["relative_l2"], 3), shortened(worst["name"], 48)});
    }
    if (bounded) cells.push_back(verdict_text(row));
    table.add(cells);
    if (std::exchange(before, row["subject"]) != row["subject"]) notes += blocks_text(row);
  }
  return "\n" + table.text("  ") + notes +
         "\nbits are for each value, scales included, and error is the relative L2 error. A scale bias of "
         "-0.01 shrinks the values by 1%.\n"
         "A value is clipped if it lies beyond the largest code, and flushed if it becomes 0.\n" +
         (first.contains("product_error")
              ? "product is the error of X W^T with W quantised, and then with X quantised too.\n"
              : "");
}

std::string own_quantiser_text(const Json& row) {
  const Json& details = row["details"];
  const std::vector<std::string> rules = details["rules"];
  const Json& verdict = row["bounds"].back()["verdict"];
  std::string text;
  if (verdict == "undecided") {
    text = "undecided: no block has finite values and a finite scale, so nothing could be checked.\n";
  } else if (verdict == "fail") {
    text = fmt::format("FAIL: it departs from {}.\n", row.value("subject", ""));
  } else {
    text = fmt::format("pass: it is {}{}.\n", row.value("subject", ""),
                       details["identical"] ? ", bit for bit" : "");
  }
  if (!rules.empty() && verdict != "undecided")
    text += fmt::format("  Its scales follow the rule {}{}.\n", fmt::join(rules, " or "),
                        rules.size() > 1 ? ", which this data does not tell apart" : "");
  for (const Json& departure : details["departures"]) {
    std::string advice = departure["allowed"] ? " That is allowed." : "";
    if (!departure["allowed"] && !departure["kind"].is_null())
      advice = fmt::format(" If that is meant, give --allow {}.", departure.value("kind", ""));
    text += fmt::format("  Departure: {}.{}\n", departure.value("text", ""), advice);
  }
  if (details["scales"]["near_ties"] != 0 || details["codes"]["near_ties"] != 0)
    text += fmt::format(
        "  {} and {} differ from ours, only as another order of f32's roundings would make them.\n",
        counted(details["scales"]["near_ties"], "scale"), counted(details["codes"]["near_ties"], "code"));
  if (row["wrong_zero_signs"] != 0 && verdict == "pass")
    text += fmt::format("  The sign of {} is not the value's, which changes no product.\n",
                        counted(row["wrong_zero_signs"], "zero"));
  if (details.contains("global_scale") &&
      magnitude((figure_value(details["global_scale"]) / figure_value(details["usual_global_scale"])) - 1) >
          1e-6)
    text +=
        fmt::format("  Its global scale is {}, where the largest magnitude would give {}.\n",
                    figure_text(details["global_scale"], 6), figure_text(details["usual_global_scale"], 6));
  if (row["verdict"] == "fail" && verdict != "fail") text += "  FAIL: it breaks --max-abs.\n";
  if (verdict == "undecided" || details["relative_l2"].is_null()) return text + blocks_text(row);
  return text + blocks_text(row) +
         fmt::format("  Its relative L2 error is {}, with {} clipped and {} flushed.\n",
                     figure_text(details["relative_l2"], 3), percent_text(details["clipped_share"]),
                     percent_text(details["flushed_share"]));
}

}  // namespace

std::string quantize_view(const Json& record) {
  const Json& rows = record["rows"];
  return heading(record) + subject_text(rows[0]) +
         (rows[0]["details"].contains("departures") ? "\n" + own_quantiser_text(rows[0])
                                                    : comparison_text(rows));
}

}  // namespace ulplab::report
