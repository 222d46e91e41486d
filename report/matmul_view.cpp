
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

std::string share_text(const Json& row, const char* part, const char* key) {
  const Json& shares = row["details"][part];
  return shares.is_null() ? "-" : figure_text(shares[key], 2);
}

std::string element_text(const Json& witness, const Json& row) {
  const u64 index = witness["index"];
  const u64 n = row["params"]["n"];
  return fmt::format("[{}, {}] is {}, and should be {}", index / n, index % n,
                     value_text(witness["got"], row), exact_text(witness["exact"], 11));
}

std::string mode_notes(const Json& row) {
  const Json& details = row["details"];
  std::vector<std::string> notes;
  for (const auto& [key, verb] : {std::pair("overflowed", "overflowed"), {"underflowed", "became 0 in"}}) {
    if (details[key] != 0)
      notes.push_back(
          fmt::format("{} {} {}", counted(details[key], "input"), verb, details.value("input_format", "")));
  }
  if (details.value("c_overflowed", u64{0}) != 0)
    notes.push_back("--c overflowed " + row.value("format", ""));
  if (details.contains("special_mismatch")) {
    notes.push_back(fmt::format("{} wrongly infinite or NaN; {}",
                                counted(row["special_mismatches"], "element"),
                                element_text(details["special_mismatch"], row)));
  } else if (row["verdict"] == "fail") {
    notes.push_back("the worst element " + element_text(row["worst"], row));
  }
  return notes.empty() ? "" : fmt::format("  {}: {}\n", row.value("subject", ""), fmt::join(notes, "; "));
}

std::string product_text(const Group& rows) {
  const Json& params = rows[0]["params"];
  const bool single = params["m"] == 1 && params["n"] == 1;
  std::string text = fmt::format("{} by {} times {} by {}, {} in {}\n", params["m"].dump(),
                                 params["k"].dump(), params["k"].dump(), params["n"].dump(),
                                 params.contains("gen") ? params.value("gen", "") + " data" : "stored",
                                 params.value("stored", ""));
  text += reading_notes(rows[0]);
  Table table({"mode", "result", single ? ">value" : ">median ULP", ">max ULP", ">max abs", ">error",
               ">inputs", ">accumulating", ">bias", ">bound", ">TFLOP/s", "verdict"});
  std::string notes;
  std::string truth;
  for (const Json& row : rows) {
    if (row["verdict"] == "skipped") continue;
    const Json& details = row["details"];
    if (single) truth = fmt::format("  the exact value is {}\n", exact_text(row["worst"]["exact"], 17));
    table.add({row["subject"], row["format"],
               single ? value_text(row["worst"]["got"], row) : figure_text(details["median_ulp"], 3),
               figure_text(row["max_ulp"], 3), figure_text(row["max_abs"], 3),
               share_text(row, "total", "max_relative"), share_text(row, "input", "max_relative"),
               share_text(row, "accumulation", "max_relative"),
               share_text(row, "accumulation", "outward_bias"),
               row["bounds"].empty() ? "-" : figure_text(row["bounds"][0]["limit"], 2),
               figure_text(details["tflops"], 3), verdict_text(row)});
    notes += mode_notes(row);
  }
  return text + truth + "\n" + table.text("  ") + notes + "\n";
}

std::string finding_text(const Json& finding) {
  if (finding.is_boolean()) return finding ? "yes" : "no";
  return finding.is_string() ? finding.get<std::string>() : figure_text(finding);
}

std::string products_view(const Json& record) {
  std::string text = heading(record);
  for (const Group& rows : by_input(record["rows"])) text += product_text(rows);
  return text +
         "error is the largest share of an element's sum of |a| |b|, and inputs and accumulating are its two "
         "parts.\n"
         "bias is the mean of the second, negative toward zero. The bound is on that part, underflow aside, "
         "or is your own.\n"
         "A mode that is named for a GPU is a model of its units, and has the model's speed.\n" +
         skipped_text(record["rows"]);
}

// Which known models give each instruction's bits, and which card has them all.
std::string models_text(const Json& rows) {
  Table table({"instruction", "has the bits of"});
  std::map<std::string, size_t> votes;
  size_t probed = 0;
  for (const Json& row : rows) {
    if (!row["details"].contains("models")) continue;
    ++probed;
    std::vector<std::string> names;
    std::set<std::string> gpus;
    for (const Json& model : row["details"]["models"]) {
      names.push_back(model["mode"]);
      gpus.insert(model.value("gpu", ""));
    }
    for (const std::string& gpu : gpus) ++votes[gpu];
    table.add({row["subject"], names.empty() ? "no known model" : fmt::to_string(fmt::join(names, ", "))});
  }
  if (probed == 0) return "";
  std::vector<std::string> whole;
  for (const auto& [gpu, count] : votes) {
    if (count == probed) whole.push_back(gpu);
  }
  return "\n" + table.text() +
         (whole.empty()
              ? "\nNo known GPU's model matches them all.\n"
              : fmt::format("\nThey all match the model of the {}.\n", fmt::join(whole, " and the ")));
}

std::string probe_view(const Json& record) {
  Table arithmetic({"instruction", ">block", ">aligned bits", "cut", ">result bits", "rounded", "normalised",
                    "subnormals in", "out", ">edge cases", ">unexplained", "H100's model"});
  const std::array keys{"nan",      "infinity",      "infinity_times_zero", "infinity_minus_infinity",
                        "overflow", "negative_zeros"};
  Table specials({"instruction", "NaN", "inf", "inf * 0", "inf - inf", "overflow", "sum of -0"});
  bool any = false;
  for (const Json& row : record["rows"]) {
    if (row["verdict"] == "skipped") continue;
    any = true;
    std::vector<std::string> cells{row["subject"]};
    for (const char* key : {"block", "alignment_bits", "alignment_rounding", "result_bits", "result_rounding",
                            "products_normalised", "subnormal_inputs", "subnormal_results"})
      cells.push_back(finding_text(row["details"][key]));
    cells.insert(cells.end(), {figure_text(row["count"]), figure_text(row["details"]["unexplained"]),
                               row["bounds"].empty() ? "-" : verdict_text(row)});
    arithmetic.add(cells);
    cells.resize(1);
    for (const char* key : keys)
      cells.push_back(
          row["details"]["specials"].contains(key) ? value_text(row["details"]["specials"][key], row) : "-");
    specials.add(cells);
  }
  if (!any)
    return heading(record) + skipped_text(record["rows"]) +
           "With --mode h100-f16 or its like, the probes run on the model.\n";
  return heading(record) + arithmetic.text() + "\n" + specials.text() +
         "\nA model with the findings was then run on the edge cases. Where some are unexplained, the "
         "instruction is not\n"
         "one block of aligned products after another, and the findings describe only the probes.\n" +
         models_text(record["rows"]) + skipped_text(record["rows"]);
}

}  // namespace

std::string matmul_view(const Json& record) {
  return record["options"]["probe"] ? probe_view(record) : products_view(record);
}

}  // namespace ulplab::report
