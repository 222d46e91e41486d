#include <algorithm>

#include <fmt/format.h>

#include "cli/lu_view.hpp"
#include "experiments/lu/lu.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

// NaN where there is none, so that it is neither large nor small.
double detail(const Json& row, const char* key) { return figure_value(row["details"].value(key, Json())); }

std::string detail_text(const Json& row, const char* key) { return figure_text(row["details"][key], 3); }
Format working_format(const Json& row) { return format_named(row.value("format", "")); }
bool pivots(const Json& row) { return row["subject"] != "none" && row["subject"] != "butterfly"; }

std::string singularity(const Json& row) {
  const Json& details = row["details"];
  const double doubt = details["reference"]["doubt"];
  const bool rounded =
      !details["inputs"].empty() && row["params"].contains("input") && details["inputs"][0]["changed"] != 0;
  return fmt::format(
      "{} is exactly singular, of rank {} ({}), so there is no unique solution, whatever pivots rounding "
      "leaves{}.",
      rounded ? "As rounded to " + row.value("format", "") + ", the matrix" : "The matrix",
      figure_text(details["rank"]),
      doubt == 0 ? "proved modulo primes"
                 : fmt::format("modulo {} random primes; the chance of a higher rank is below {:.0e}",
                               figure_text(details["reference"]["primes"]), 2 * doubt),
      rounded && row["format"] == "f32" ? "; try --format f64" : "");
}

// A row is at fault if it has no solution or a large residual. So is one that is far less accurate than
// another, unless its backward error is as small, when the gap is luck.
bool at_fault(const Json& row, const Group& ran) {
  if (!(detail(row, "lapack_ratio") < lu::ratio_limit(row["params"]["n"]))) return true;
  const double u = working_format(row).unit_roundoff();
  return std::ranges::any_of(ran, [&](const Json& other) {
    const auto far_above = [&](const char* key) {
      return detail(row, key) > 30 * detail(other, key) && detail(row, key) > 100 * u;
    };
    return far_above("forward_error") && far_above("componentwise_backward_error");
  });
}

std::string mishap(const Json& row) {
  const Json& details = row["details"];
  const std::string who =
      row["subject"] == "none" ? "elimination without pivoting" : row["subject"].get<std::string>();
  if (details["status"] == "zero_pivot")
    return fmt::format("{} meets a zero pivot at step {}", who, detail_text(row, "step"));
  if (!details["step"].is_null())
    return fmt::format("{} overflows at step {}", who, detail_text(row, "step"));
  if (detail(row, "growth") > 10 && detail(row, "largest_multiplier") > 10) {
    return fmt::format("{} divides by a small pivot at step {} (multiplier {}, growth {})", who,
                       detail_text(row, "largest_multiplier_step"), detail_text(row, "largest_multiplier"),
                       detail_text(row, "growth"));
  }
  if (detail(row, "growth") > 10)
    return fmt::format("{} lets the entries grow {} times", who, detail_text(row, "growth"));
  if (details["status"] == "overflow") return who + " overflows in the solve";
  if (detail(row, "smallest_pivot") < working_format(row).min_normal())
    return who + " loses digits to underflow";
  return fmt::format("{} loses the small entries of a badly scaled system (componentwise backward error {})",
                     who, detail_text(row, "componentwise_backward_error"));
}

std::string cure(const Json& culprit, const Json& sound) {
  const u64 swaps = sound["details"]["swaps"];
  if (culprit["subject"] != "none" || sound["subject"] != "partial" || swaps == 0)
    return sound.value("subject", "") + " avoids that";
  return swaps == 1 ? "a row swap cures it (partial)"
                    : fmt::format("{} row swaps cure it (partial)", grouped(swaps));
}

std::string advice(const Json& culprit, const Group& ran) {
  if (std::ranges::any_of(ran, [](const Json& row) { return row["subject"] == "complete"; }))
    return culprit["format"] == "f32" ? "scaling A and b, or --format f64" : "scaling A and b";
  const bool small_pivot =
      culprit["details"]["status"] == "zero_pivot" || detail(culprit, "largest_multiplier") > 1;
  return !pivots(culprit) && small_pivot ? "a row swap (--pivot partial)" : "--pivot complete";
}

// The matrix is blamed only for the error of a solution that is exact for entries near A's own.
std::string remainder(const Json& row) {
  const double error = detail(row, "forward_error");
  const double u = working_format(row).unit_roundoff();
  const std::string format = row["format"];
  const std::string subject = row["subject"];
  const bool refined = row["params"].contains("refine");
  const char* const remedy = refined ? "" : ", which --refine 3 may remove";
  if (error == 0) return subject + " gives the exact solution";
  if (error <= 30 * u) return fmt::format("{} is accurate to {:.2g} in norm", subject, error);
  const bool diverged = refined && error > 2 * figure_value(row["details"]["refinement"][0]["forward_error"]);
  if (!diverged &&
      detail(row, "componentwise_backward_error") > 3 * lu::ratio_limit(row["params"]["n"]) * u) {
    return fmt::format(
        "{} has a small residual, but an error of {:.2g}, and its componentwise backward error of {} points "
        "to growth or bad scaling{}",
        subject, error, detail_text(row, "componentwise_backward_error"), remedy);
  }
  if (row["details"]["ill_conditioned"] == true && error >= 1e-3) {
    return fmt::format("the matrix is not singular, but too ill-conditioned for {} (condition {}){}{}",
                       format, condition_text(row), diverged ? ", and refinement diverges" : "",
                       format == "f32" ? ": try --format f64" : "");
  }
  return fmt::format(
      "{} is stable, and its error of {:.2g} is rounding magnified by the matrix (condition {}){}", subject,
      error, condition_text(row), diverged ? ", on which refinement diverges" : remedy);
}

// The true solution may lie outside the format's normal range, which no strategy can help.
bool out_of_range(const Json& row) {
  const double size = detail(row, "solution_norm");
  return size > working_format(row).max_finite() || (size > 0 && size < working_format(row).min_normal());
}

std::string fault(Group ran) {
  const std::string format = ran[0]["format"];
  if (out_of_range(ran[0]))
    return fmt::format(
        "The data is at fault: the true solution lies outside the normal range of {}, so scale A or b",
        format);
  std::ranges::stable_partition(ran, pivots);
  const auto faulty = [&](const Json& row) { return at_fault(row, ran); };
  const auto culprit = std::ranges::find_if(ran, faulty);
  const auto sound = std::ranges::find_if_not(ran, faulty);
  if (culprit == ran.end()) {
    const std::string rest = remainder(*sound);
    if (rest.find("small residual") != std::string::npos) return "The matrix may not be at fault: " + rest;
    return fmt::format("No strategy is at fault{}: {}",
                       ran[0]["params"].contains("refine") ? " after refinement" : "", rest);
  }
  const Json& details = (*culprit)["details"];
  const bool cured = sound != ran.end() && detail(*sound, "forward_error") < 1e-3;
  if (!cured && details["ill_conditioned"] == true && pivots(*culprit) && details["status"] == "zero_pivot" &&
      detail(*culprit, "growth") < 1e3) {
    return fmt::format(
        "The matrix is at fault: it is not singular, but so ill-conditioned for {} (condition {}) that {}",
        format, condition_text(ran[0]), mishap(*culprit));
  }
  if (sound == ran.end())
    return fmt::format("The algorithm is at fault, for the matrix is not singular: {}; try {}",
                       mishap(*culprit), advice(*culprit, ran));
  return fmt::format("Where a strategy does badly the algorithm is at fault: {}, and {}; {}",
                     mishap(*culprit), cure(*culprit, *sound), remainder(*sound));
}

}  // namespace

std::string condition_text(const Json& row) {
  return row["details"]["condition"] == "inf" ? "above 1e308" : detail_text(row, "condition");
}

std::string lu_diagnosis(const Group& group) {
  if (group[0]["details"]["status"] == "singular") return singularity(group[0]);
  Group ran;
  std::vector<std::string> over;
  for (const Json& row : group) {
    if (row["verdict"] != "skipped") ran.push_back(row);
    if (row["verdict"] == "fail" && row["bounds"][0]["measure"] != "lapack_ratio")
      over.push_back(row["subject"]);
  }
  if (ran.empty()) return "No strategy ran.";
  return fault(ran) + (over.empty() ? "." : fmt::format("; your own bound is broken by {}.", listed(over)));
}

}  // namespace ulplab::cli
