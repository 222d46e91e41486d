#include "report/array_view.hpp"

#include <fmt/ranges.h>

namespace ulplab::report {
namespace {

std::string cluster_place(const Json& cluster, const Extents& shape) {
  const size_t axis = cluster["axis"];
  const u64 first = cluster["first"];
  const u64 last = cluster["last"];
  const size_t from_end = shape.size() - axis;
  std::string noun = from_end == 1 ? "column" : "row";
  if (shape.size() == 1) noun = "element";
  if (from_end > 2) noun = "slice";
  const std::string of_axis = shape.size() > 2 ? fmt::format(" of axis {}", axis) : "";
  if (!cluster["only"].is_null()) {
    const Extents only = cluster["only"];
    return fmt::format("{}s {} and {}{}", noun, fmt::join(only.begin(), only.end() - 1, ", "), last, of_axis);
  }
  if (!cluster["period"].is_null()) {
    const u64 period = cluster["period"];
    const bool edge = period >= 4 && (first == 0 || first + 1 == period);
    return fmt::format("{} {} of every {}{}{}", noun, first, period, of_axis,
                       edge ? ", which is a tile's edge" : "");
  }
  const std::string range = first == last ? std::to_string(first) : fmt::format("{} to {}", first, last);
  if (last + 1 == shape[axis])
    return fmt::format("the last {}{} ({})", first == last ? noun : counted(last - first + 1, noun), of_axis,
                       range);
  return fmt::format("{}{} {}{}", noun, first == last ? "" : "s", range, of_axis);
}

}  // namespace

std::string place_text(const Json& index, const Json& row) {
  if (row["count"] == 1) return "the result";
  return fmt::format("[{}]", fmt::join(coordinates_of(index, row["details"]["shape"]), ", "));
}

std::string specials_text(const Json& row) {
  const Json& details = row["details"];
  std::string text;
  if (const Json first = details.value("special_mismatch", Json()); !first.is_null()) {
    text = fmt::format("  NaN or infinity is wrong or missing in {}: {} is {}, and should be {}.\n",
                       counted(row["special_mismatches"], "element"), place_text(first["index"], row),
                       value_text(first["got"], row), value_text(first["rounded"], row));
  }
  if (details["not_finite"] != 0)
    text += fmt::format("  NaN or infinity is the right result in {}.\n",
                        counted(details["not_finite"], "element"));
  return text;
}

std::string clusters_text(const Json& row) {
  std::string text;
  for (const Json& cluster : row["details"]["clusters"]) {
    text += fmt::format("  {} of the {} largest errors are in {}.\n", figure_text(cluster["members"]),
                        figure_text(cluster["among"]), cluster_place(cluster, row["details"]["shape"]));
  }
  return text;
}

std::string tolerance_text(const Json& pair) {
  return fmt::format("rtol {} and atol {}", figure_value(pair["rtol"]), figure_value(pair["atol"]));
}

std::string names_text(const Json& names, size_t most) {
  std::vector<std::string> first = names;
  if (first.size() > most + 1) {
    first.resize(most);
    first.push_back(fmt::format("and {} more", names.size() - most));
  }
  return fmt::format("{}", fmt::join(first, "; "));
}

std::string suggestion_text(const Json& row) {
  static constexpr auto forms =
      std::to_array<std::array<const char*, 3>>({{"f64", "got.double(), want", "want is in f64"},
                                                 {"f32", "got.float(), want", "want is in f32"},
                                                 {"rounded", "got, want.to(got.dtype)", "want is rounded"}});
  const Json& tolerance = row["details"]["tolerance"];
  const Json against = tolerance.value("against", Json::object());
  const bool fails = row["verdict"] == "fail" && row["details"].contains("diagnosis");
  std::string text;
  for (const auto& [name, arguments, remark] : forms) {
    const Json advice = against.value(name, Json::object());
    if (!advice.value("useful", false)) continue;
    const double scale = figure_value(advice["catches_scale"]);
    const char* const check =
        advice["rejects_output"] ? ", and rejects this output" : ", but may ACCEPT this output";
    text += fmt::format("  torch.testing.assert_close({}, rtol={}, atol={})\n    # If {}.{}{}.\n", arguments,
                        figure_value(advice["rtol"]), figure_value(advice["atol"]), remark,
                        is_finite(scale) ? fmt::format(" It catches an error of scale of {}",
                                                       scale < 1e-4 ? fmt::format("{:.2g}", scale)
                                                                    : fmt::format("{:.2g}%", 100 * scale))
                                         : " Every result is 0",
                        fails ? check : "");
  }
  if (text.empty())
    return "  No pair of rtol and atol is useful on this data: any that admits conforming results admits "
           "gross errors too.\n";
  if (tolerance["unseparated"].empty()) return text;
  return fmt::format("{}  These bugs may pass too: {}.\n", text, names_text(tolerance["unseparated"]));
}

std::string audit_text(const Json& row) {
  const Json& tolerance = row["details"]["tolerance"];
  if (tolerance["audit"].is_null()) return "";
  const std::string yours = "  Your " + tolerance_text(row["params"]);
  std::string text;
  if (!tolerance["rejects"].empty())
    text += fmt::format("{} are TOO TIGHT. They reject: {}.\n", yours, names_text(tolerance["rejects"]));
  if (!tolerance["accepts"].empty())
    text += fmt::format("{} are TOO LOOSE. They accept: {}.\n", yours, names_text(tolerance["accepts"]));
  return text.empty() ? yours + " are sound.\n" : text;
}

}  // namespace ulplab::report
