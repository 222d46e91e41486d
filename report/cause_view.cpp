#include "report/cause_view.hpp"

#include <cmath>

namespace ulplab::report {
namespace {

std::string source_text(const Json& cause) {
  if (!cause.contains("source")) return "";
  const Json& source = cause["source"];
  const std::string code = source.value("code", "");
  return fmt::format("    {}:{}{}{}\n", shortened(source["file"], 60), source["line"].dump(),
                     code.empty() ? "" : ": ", shortened(code, 100));
}

std::string found_text(const Json& row) {
  const Json& causes = row["details"]["causes"];
  const Json& best = causes[0];
  const std::string extent =
      best["elements"] == row["count"]
          ? ""
          : fmt::format(" The {} that were examined pass that way.", counted(best["elements"], "element"));
  std::string text =
      fmt::format("  Cause: it is {}.{}\n", printable(best.value("text", "")), extent) + source_text(best);
  for (size_t k = 1; k < std::min<size_t>(causes.size(), 4); ++k) {
    text += fmt::format("  {} {}.\n", k == 1 ? "The evidence fits this as well:" : "And this:",
                        printable(causes[k].value("text", "")));
    if (source_text(causes[k]) != source_text(causes[k - 1])) text += source_text(causes[k]);
  }
  return text;
}

}  // namespace

std::string causes_text(const Json& row) {
  const Json& details = row["details"];
  if (!details.value("causes", Json()).empty()) return found_text(row);
  const Json& matches = details["matches"];
  std::string none = row["verdict"] == "fail" ? "  No cause was found.\n" : "";
  if (matches.empty()) return none;
  Json names = Json::array();
  for (const Json& match : matches) names.push_back(match["name"]);
  const Json& best = matches[0];
  const std::string extent = best["elements"] == row["count"]
                                 ? ""
                                 : fmt::format(", on the {} replayed,", counted(best["elements"], "element"));
  if (best["kind"] == "bits") return fmt::format("  The same bits{} as: {}.\n", extent, names_text(names));
  if (best["honest"])
    return fmt::format("  Not the same bits, but the same size of error as: {}.\n", names_text(names));
  return fmt::format("{}  Only the size of its error is like that of: {}.\n", none, names_text(names));
}

std::string heat_text(const Json& row) {
  const Json cells = row["details"].value("heat", Json());
  std::string map;
  for (const Json& line : cells) {
    map += "    ";
    for (const Json& cell : line) {
      const char failing = figure_value(cell) < 10 ? '+' : '#';
      map += cell == 0 ? '.' : failing;
    }
    map += '\n';
  }
  const auto passing = static_cast<size_t>(std::ranges::count(map, '.'));
  const size_t all = cells.empty() ? 0 : cells.size() * cells[0].size();
  // Of a fault that is everywhere, a few elements are beyond their limits by chance.
  const Json causes = row["details"].value("causes", Json());
  const bool is_everywhere =
      !causes.empty() && !causes[0].contains("part") && map.find('#') == std::string::npos;
  if (all < 16 || 4 * passing < all || passing == all || is_everywhere) return "";
  return fmt::format("  Where it fails{}; + is beyond the limit, and # ten times:\n{}",
                     cells.size() > 1 ? ", with the last axis across and all others down" : "", map);
}

}  // namespace ulplab::report
