#include <ranges>

#include "report/array_view.hpp"

namespace ulplab::report {
namespace {

constexpr size_t most_detailed_tensors = 10;

std::string worst_elements_text(const Json& row) {
  Table table({"element", ">got", ">want", ">ULP", ">abs", ">steps"});
  for (const Json& element : row["details"]["worst_elements"]) {
    table.add({place_text(element["index"], row), value_text(element["got"], row),
               element["exact"].is_null() ? value_text(element["rounded"], row)
                                          : exact_text(element["exact"], row["format"] == "f64" ? 17 : 11),
               figure_text(element["ulp"]), figure_text(element["abs"], 3), figure_text(element["steps"])});
  }
  return row["details"]["worst_elements"].empty() ? "  Every element is the reference, correctly rounded.\n"
                                                  : table.text("  ");
}

std::string outside_text(const Json& row) {
  const Json& tolerance = row["details"]["tolerance"];
  if (tolerance["outside"].is_null() || tolerance["outside"] == 0) return "";
  const u64 broken = row["bounds"].back()["observed"];
  const u64 excused = tolerance["outside"].get<u64>() - broken;
  return fmt::format(
      "  Outside your tolerance: {}.{}\n", counted(tolerance["outside"], "element"),
      excused == 0
          ? ""
          : fmt::format(" No result could be closer in {}, which the verdict excuses.", grouped(excused)));
}

std::string doubt_text(const Json& row) {
  return row["verdict"] == "undecided"
             ? "  WANT has more precision than f64, and what reading it lost could break your bound.\n"
             : "";
}

std::string moments_text(const Json& row) {
  const Json& details = row["details"];
  if (details.value("cosine", Json()).is_null() || row["count"] == 1 || details["relative_l2"] == 0)
    return "";
  return fmt::format(
      "  The cosine is {:.12g}. The bias is {} as the mean error, and {} as an error of scale.\n",
      figure_value(details["cosine"]), figure_text(details["bias"], 3),
      figure_text(details["scale_bias"], 3));
}

// An error in ULP would put first whichever tensor has a value nearest to 0.
double rank_of(const Json* row) {
  if ((*row)["special_mismatches"] != 0) return infinity();
  const Json relative = (*row)["details"].value("relative_l2", Json());
  return relative.is_null() ? 0 : figure_value(relative);
}

std::string ranking_text(const std::vector<const Json*>& ranked) {
  std::string text;
  for (const Json* row : ranked | std::views::take(5)) {
    if (rank_of(row) == 0) break;
    text += fmt::format("  {:>9}  {}\n",
                        (*row)["special_mismatches"] != 0 ? "NaN, inf" : figure_text(figure(rank_of(row)), 3),
                        shortened((*row)["subject"], 200));
  }
  return text.empty() || ranked.size() < 2 ? "" : "\nThe largest relative L2 errors:\n" + text;
}

std::string needed_text(const Json& row) {
  const Json& needed = row["details"]["tolerance"]["needed"];
  return needed.is_null() ? "" : fmt::format("  GOT passes {}.\n", tolerance_text(needed));
}

}  // namespace

std::string compare_view(const Json& record) {
  const Json& rows = record["rows"];
  const bool tensors = rows[0]["params"].contains("got");
  Table table({tensors ? "tensor" : "got", "format", "shape", ">relative L2", ">max ULP", ">max steps",
               ">max abs", ">misrounded", ">special", "tolerance", "verdict"});
  std::string skipped;
  std::vector<const Json*> measured;
  for (const Json& row : rows) {
    if (row["verdict"] == "skipped") {
      skipped +=
          fmt::format("Not compared: {} ({}).\n", shortened(row["subject"], 200), row.value("reason", ""));
      continue;
    }
    const Json& audit = row["details"]["tolerance"]["audit"];
    const Extents shape = row["details"]["shape"];
    table.add({shortened(row["subject"], 60), row["format"],
               shape.size() > 1 ? shape_text(shape) : figure_text(row["count"]),
               figure_text(row["details"].value("relative_l2", Json()), 3), figure_text(row["max_ulp"]),
               figure_text(row["max_steps"]), figure_text(row["max_abs"], 3), figure_text(row["misrounded"]),
               figure_text(row["special_mismatches"]), audit.is_null() ? "-" : audit.get<std::string>(),
               verdict_text(row)});
    measured.push_back(&row);
  }
  std::string text = heading(record) + (measured.empty() ? "" : table.text());
  if (!tensors && !measured.empty()) {
    const Json& row = rows[0];
    return text + reading_notes(row) + moments_text(row) + "\n" + histogram_text(row) + "\n" +
           worst_elements_text(row) + specials_text(row) + clusters_text(row) + outside_text(row) +
           doubt_text(row) +
           "\nFor a kernel that only rounds its result; judge knows what an operation adds:\n" +
           suggestion_text(row) + audit_text(row) + needed_text(row);
  }
  std::ranges::stable_sort(measured, std::greater(), rank_of);
  text += ranking_text(measured);
  std::ranges::stable_partition(measured, [](const Json* row) { return (*row)["verdict"] == "fail"; });
  size_t detailed = 0;
  for (const Json* row : measured) {
    const std::string notes = reading_notes(*row) + specials_text(*row) + clusters_text(*row) +
                              outside_text(*row) + doubt_text(*row);
    if (!notes.empty() && detailed++ < most_detailed_tensors)
      text += fmt::format("\n{}:\n{}", shortened((*row)["subject"], 200), notes);
  }
  if (detailed > most_detailed_tensors)
    text += fmt::format("\nThe record has such notes on {} more.\n", detailed - most_detailed_tensors);
  return text + "\n" + skipped +
         (tensors ? "For one tensor's histogram and worst elements, compare GOT:NAME with WANT:NAME.\n" : "");
}

}  // namespace ulplab::report
