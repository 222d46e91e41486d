#include <functional>
#include <map>

#include "report/array_view.hpp"

namespace ulplab::report {
namespace {

std::string percentage_text(const Json& share) {
  if (share.is_null()) return "-";
  const double percent = 100 * figure_value(share);
  return magnitude(percent) < 1e4 ? fmt::format("{:.1f}%", percent) : fmt::format("{:.3g}%", percent);
}

std::string line_text(const Json& source) {
  if (source.is_null()) return "";
  const std::string file = source["file"];
  return fmt::format("{}:{}", shortened(file.substr(file.rfind('/') + 1), 40), source["line"].dump());
}

std::string module_text(const Json& module) {
  return module.get<std::string>().empty() ? "(top)" : shortened(module, 60);
}

// Of a row's details, or of a group of steps.
std::string step_text(const Json& step) {
  const std::string module = step["module"];
  const std::string line = line_text(step["source"]);
  return fmt::format(
      "{}{}{}",
      step["operation"] == "weights" ? "the rounding of the weights" : shortened(step["operation"], 60),
      module.empty() ? "" : " in " + module_text(module), line.empty() ? "" : ", at " + line);
}

std::string code_text(const Json& step) {
  return step["source"].is_null() ? "" : fmt::format("    {}\n", shortened(step["source"]["code"], 110));
}

std::string kernel_text(const Json& row) {
  const Json& details = row["details"];
  if (row["verdict"] == "skipped") return "UNCHECKED";
  if (details.contains("unjudged")) return "undecided";
  if (!details.contains("grade")) return "-";
  const std::string diagnosis = details.value("diagnosis", "explained");
  if (diagnosis == "explained") return "sound";
  return diagnosis == "undecided" ? diagnosis : "FAULTY";
}

std::string error_text(const Json& errors, const Json& record) {
  const std::string measure = record["options"]["measure"];
  std::string text = "a relative L2 error of " + figure_text(errors["relative_l2"], 3);
  if (measure == "kl") return text + ", and a KL divergence of " + figure_text(errors["error"], 3);
  if (measure == "squared") return text;
  return fmt::format("{}, which changes {} by {}", text, measure == "loss" ? "the loss" : "your measure",
                     figure_text(errors["error"], 3));
}

bool has_unchecked(const Json& rows) {
  return std::ranges::any_of(rows, [](const Json& row) { return row["verdict"] == "skipped"; });
}

std::string answer_text(const Json& record) {
  const Json& blame = record["blame"];
  const Json& first = record["rows"][0];
  const std::string model = shortened(blame["model"], 60);
  if (first["details"]["share"].is_null())
    return fmt::format("The output of {} is not finite, so its error has no shares.\n", model);
  const bool is_spoilt = blame["not_finite"].is_object() && blame["not_finite"]["in_output"] != 0;
  std::string text =
      is_spoilt ? "THE OUTPUT IS NOT FINITE, in f64 too. Any figures are of the rest of it.\n" : "";
  if (has_unchecked(record["rows"]))
    text += "Some steps are UNCHECKED, and these figures leave out their errors.\n";
  if (!blame.contains("sum"))
    return text +
           fmt::format("No {}error was found in the output of {}.\n", is_spoilt ? "other " : "", model);
  text += fmt::format("The output of {} has {}.\n", model, error_text(blame, record));
  const Json& sum = blame["sum"];
  if (!sum["adds_up"]) {
    return text + fmt::format(
                      "THE SHARES ADD TO {}, NOT TO 1, even over {} points, so do not trust the ranking. The "
                      "model has a "
                      "jump, or is chaotic.\n",
                      figure_text(sum["shares"], 3), sum["points"].dump());
  }
  const std::string kernel = kernel_text(first);
  text += fmt::format("The largest share, {}, is {}", percentage_text(first["details"]["share"]),
                      step_text(first["details"]));
  if (kernel == "sound") text += fmt::format(": a sound kernel, in {}", first.value("format", ""));
  if (kernel == "FAULTY") text += ": a faulty kernel";
  text += ".\n" + code_text(first["details"]);
  if (sum["points"] != 1)
    text += fmt::format(
        "The errors do not pass through the model linearly, so the shares were integrated over {} points.\n",
        sum["points"].dump());
  if (figure_value(sum["magnitudes"]) > 2)
    text +=
        "The steps' errors partly cancel, so another input may rank them otherwise. The modules and the "
        "lines are steadier.\n";
  return text;
}

// Those worth a line: the largest, up to `most`.
std::vector<Json> leading(const Json& entries, size_t most, const char* share = "/share") {
  std::vector<Json> found;
  for (const Json& entry : entries) {
    if (found.size() < most && (found.empty() || figure_value(entry[Json::json_pointer(share)]) >= 0.005))
      found.push_back(entry);
  }
  return found;
}

std::string rankings_text(const Json& record) {
  const Json& blame = record["blame"];
  if (!blame.contains("sum")) return "";
  Table steps({">share", "step", "format", ">own error", "kernel", "line"});
  for (const Json& row : leading(record["rows"], 6, "/details/share")) {
    const Json& details = row["details"];
    steps.add({percentage_text(details["share"]), shortened(row["subject"], 70), row["format"],
               details.contains("overflows") ? "inf" : figure_text(details.value("relative_l2", Json()), 3),
               kernel_text(row), line_text(details["source"])});
  }
  Table modules({">share", ">steps", "module"});
  for (const Json& entry : leading(blame["modules"], 6))
    modules.add({percentage_text(entry["share"]), figure_text(entry["steps"]), module_text(entry["module"])});
  Table lines({">share", ">steps", "line", "code"});
  for (const Json& entry : leading(blame["lines"], 6))
    lines.add({percentage_text(entry["share"]), figure_text(entry["steps"]), line_text(entry["source"]),
               shortened(entry["source"]["code"], 80)});
  std::string text = "\n" + steps.text("  ");
  text +=
      "  A share is a part of the output's error. A step's own error is relative, on the operands that it "
      "had.\n";
  if (blame["modules"].size() > 1) text += "\n" + modules.text("  ");
  if (blame["lines"].size() > 1) text += "\n" + lines.text("  ");
  if (!blame["weights"].is_null())
    text += fmt::format("\nThe rounding of the weights has a share of {} in all.\n",
                        percentage_text(blame["weights"]));
  return text;
}

// A line for each kind of step among the rows for which `remark` has one, and its first few.
std::string listed_steps(const Json& rows, const char* title,
                         const std::function<std::string(const Json&)>& remark) {
  constexpr size_t most = 4;
  std::vector<std::pair<std::string, u64>> entries;
  std::map<std::string, size_t> places;
  for (const Json& row : rows) {
    const std::string own = remark(row);
    if (own.empty()) continue;
    const Json& details = row["details"];
    const auto [place, is_new] =
        places.emplace(details["operation"].dump() + details["source"].dump(), entries.size());
    if (is_new) entries.emplace_back(step_text(details) + ": " + own, 0);
    ++entries[place->second].second;
  }
  std::string text = entries.empty() ? "" : fmt::format("\n{}:\n", title);
  for (const auto& [entry, count] : std::span(entries).first(std::min(most, entries.size())))
    text += fmt::format("  {}{}\n", entry,
                        count > 1 ? fmt::format(" (and {} more like it)", grouped(count - 1)) : "");
  if (entries.size() > most)
    text += fmt::format("  The rows have {} more.\n", counted(entries.size() - most, "kind"));
  return text;
}

std::string kernels_text(const Json& rows) {
  const auto faulty = [](const Json& row) -> std::string {
    if (kernel_text(row) != "FAULTY") return "";
    const Json& details = row["details"];
    return fmt::format(
        "{}, with a share of {}.{}{}",
        row["special_mismatches"] != 0 ? "it is wrongly finite, or wrongly not"
                                       : figure_text(details["honest_share"], 3) + " times its limit",
        percentage_text(details["share"]),
        details["custom"] ? "" : " The kernel is PyTorch's own; if that share matters, give it f32.",
        details["causes"].empty() ? ""
                                  : fmt::format("\n    It is {}.", details["causes"][0].value("text", "")));
  };
  const auto open = [](const Json& row) -> std::string {
    if (row["verdict"] == "skipped") return row.value("reason", "") + ".";
    if (kernel_text(row) != "undecided") return "";
    return row["details"].value("unjudged", "the judge cannot tell whether it is sound") + ".";
  };
  return listed_steps(rows, "Faulty on their own inputs", faulty) + listed_steps(rows, "Unchecked", open) +
         (has_unchecked(rows)
              ? "  What a step without a reference gives is taken as exact, so no error in it or through "
                "it is counted.\n"
              : "");
}

std::string extremes_text(const Json& record) {
  constexpr double least_headroom = 4;
  constexpr double most_underflowed = 0.1;
  std::string text;
  if (const Json& made = record["blame"]["not_finite"]; !made.is_null()) {
    for (const Json& row : record["rows"]) {
      if (row["params"]["step"] != made["step"]) continue;
      if (row["details"]["makes"] == "given") {
        text = fmt::format(
            "\nA NaN or an infinity in an input or a weight spoils {} of the output. The first to read it is "
            "{}.\n",
            counted(made["in_output"], "element"), step_text(row["details"]));
        continue;
      }
      text = fmt::format(
          "\nThe first {} is made in {} by {}. {}\n{}", row["details"]["makes"] == "nan" ? "NaN" : "infinity",
          row.value("format", ""), step_text(row["details"]),
          made["in_output"] == 0
              ? "The output has no NaN, and no infinity that f64 lacks."
              : fmt::format("It spoils {} of the output.", counted(made["in_output"], "element")),
          code_text(row["details"]));
    }
  }
  return text +
         listed_steps(record["rows"], "Near the ends of their format", [=](const Json& row) -> std::string {
           const Json& details = row["details"];
           const std::string format = row["format"];
           if (details.contains("overflows") && !details.contains("masks"))
             return "it overflows " + format + ".";
           // A quantiser fills its range on purpose.
           if (details.value("headroom", least_headroom) < least_headroom && !format.starts_with('e'))
             return fmt::format("it reaches {} of the largest {}.",
                                percentage_text(1 / figure_value(details["headroom"])), format);
           if (details.value("underflowed", 0.0) < most_underflowed) return "";
           return fmt::format(
               "{} of its results are subnormal or flushed in {}{}.", percentage_text(details["underflowed"]),
               format,
               details["share"].is_null() ? "" : ", and its share is " + percentage_text(details["share"]));
         });
}

std::string flips_text(const Json& flips) {
  if (flips.is_null()) return "";
  return fmt::format(
      "\nRounding changed {}, such as an index or a floor; the first is {}.\n  The shares take those as they "
      "were made. {}\n",
      counted(flips["choices"], "choice"), step_text(flips),
      flips["relative_l2"].is_null()
          ? "What they cost is not known."
          : fmt::format("With them, the relative L2 error is {}.", figure_text(flips["relative_l2"], 3)));
}

std::string remedy_text(const Json& record) {
  constexpr size_t most = 8;
  if (!record["blame"].contains("keep"))
    return record["blame"].contains("sum") ? "\nNo step that has a share is narrower than f32.\n" : "";
  const Json& keep = record["blame"]["keep"];
  const size_t count = keep["steps"].size();
  std::string text = fmt::format(
      "\n{} {} kept in f32, a run has {}{}\n", keep["reached"] ? "With" : "Even with", counted(count, "step"),
      keep["error"].is_number() ? error_text(keep, record) : "an output that is not finite",
      keep["reached"] ? ":" : ", which misses the goal:");
  for (size_t k = 0; k < std::min(most, keep["folded"].size()); ++k) {
    const Json& entry = keep["folded"][k];
    text += fmt::format("  {}{}\n", step_text(entry),
                        entry["steps"] == 1 ? "" : fmt::format(" ({})", counted(entry["steps"], "step")));
  }
  if (keep["folded"].size() > most)
    text += fmt::format("  and {} more, in the record's blame.keep.\n",
                        counted(keep["folded"].size() - most, "kind"));
  if (const u64 replaced = keep.value("replaced", 0); replaced > 0)
    text += fmt::format(
        "  For {} it ran the reference, so a fault of that kernel is gone too: f32 alone would not mend "
        "one.\n",
        counted(replaced, "custom step"));
  return text;
}

}  // namespace

std::string blame_view(const Json& record) {
  const Json& blame = record["blame"];
  std::string text = heading(record) + answer_text(record) + rankings_text(record);
  if (blame.contains("unmatched"))
    text += fmt::format("\nThe original lacks {}, such as {}; those are taken as exact.\n",
                        counted(blame["unmatched"].size(), "weight"), shortened(blame["unmatched"][0], 60));
  for (const Json& name : blame.value("unused", Json::array()))
    text += fmt::format("\n{} has a reference, but was never called.\n", shortened(name, 60));
  return text + kernels_text(record["rows"]) + extremes_text(record) + flips_text(blame["flips"]) +
         remedy_text(record);
}

}  // namespace ulplab::report
