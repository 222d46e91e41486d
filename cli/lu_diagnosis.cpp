#include <algorithm>

#include <fmt/format.h>

#include "cli/lu_view.hpp"
#include "experiments/lu/lu.hpp"
#include "lab/names.hpp"

namespace ulplab::cli {
namespace {

double detail(const Json& row, const char* key) { return figure_value(row["details"].value(key, Json())); }

bool is_stable(const Json& row) { return detail(row, "lapack_ratio") < lu::ratio_limit(row["params"]["n"]); }

bool pivots(const Json& row) { return row["subject"] != "none" && row["subject"] != "butterfly"; }

std::string singularity(const Json& row) {
  const Json& reference = row["details"]["reference"];
  const double doubt = reference["doubt"];
  return fmt::format(
      "The matrix is exactly singular, of rank {} ({}), so there is no unique solution, whatever pivots "
      "rounding leaves.",
      figure_text(row["details"]["rank"]),
      doubt == 0 ? "proved modulo primes"
                 : fmt::format("modulo {} random primes; the chance of a higher rank is below {:.0e}",
                               figure_text(reference["primes"]), 2 * doubt));
}

std::string mishap(const Json& row) {
  const Json& details = row["details"];
  const std::string who =
      row["subject"] == "none" ? "elimination without pivoting" : row["subject"].get<std::string>();
  if (details["status"] == "zero_pivot")
    return fmt::format("{} meets a zero pivot at step {}", who, figure_text(details["step"]));
  if (!details["step"].is_null())
    return fmt::format("{} overflows at step {}", who, figure_text(details["step"]));
  const std::string growth = figure_text(details["growth"], 3);
  if (detail(row, "largest_multiplier") > 10) {
    return fmt::format("{} divides by a small pivot at step {} (multiplier {}, growth {})", who,
                       figure_text(details["largest_multiplier_step"]),
                       figure_text(details["largest_multiplier"], 3), growth);
  }
  if (detail(row, "growth") > 10) return fmt::format("{} lets the entries grow {} times", who, growth);
  return fmt::format("{} {}", who,
                     details["status"] == "overflow" ? "overflows in the solve" : "leaves a large residual");
}

std::string cure(const Json& stable) {
  if (stable["subject"] != "partial" || stable["details"]["swaps"] == 0)
    return fmt::format("{} avoids that", stable.value("subject", ""));
  const u64 swaps = stable["details"]["swaps"];
  return swaps == 1 ? "a row swap cures it (partial)" : fmt::format("{} row swaps cure it (partial)", swaps);
}

// Said of a backward stable row, whose error can only be the condition number's doing.
std::string remainder(const Json& row) {
  const double error = detail(row, "forward_error");
  const std::string condition = figure_text(row["details"]["condition"], 3);
  const std::string format = row["format"];
  const std::string subject = row["subject"];
  if (error == 0) return subject + " gives the exact solution";
  if (error <= 30 * format_named(format).unit_roundoff())
    return fmt::format("{} is accurate to {:.2g} in norm", subject, error);
  const bool hopeless = row["details"]["ill_conditioned"] == true && !(error < 1e-3);
  if (hopeless) {
    return fmt::format(
        "the matrix is not singular, but too ill-conditioned for {} (condition {}), which no pivoting can "
        "mend{}",
        format, condition, format == "f32" ? ": try --format f64" : "");
  }
  return fmt::format(
      "{} is stable, and its error of {:.2g} is rounding magnified by the matrix (condition {}){}", subject,
      error, condition, row["params"].contains("refine") ? "" : ", which --refine 3 may remove");
}

// The true solution may lie outside the format's normal range, which no strategy can help.
bool out_of_range(const Json& row) {
  const Format format = format_named(row.value("format", ""));
  const double size = detail(row, "solution_norm");
  return size > format.max_finite() || (size > 0 && size < format.min_normal());
}

}  // namespace

std::string lu_diagnosis(const Group& group) {
  Group ran;
  std::ranges::copy_if(group, std::back_inserter(ran),
                       [](const Json& row) { return row["verdict"] != "skipped"; });
  if (group[0]["details"]["status"] == "singular") return singularity(group[0]);
  if (ran.empty()) return "No strategy ran.";
  const std::string format = ran[0]["format"];
  if (out_of_range(ran[0]))
    return fmt::format(
        "The data is at fault: the true solution lies outside the normal range of {}, so scale A or b.",
        format);

  std::ranges::stable_partition(ran, pivots);
  const auto stable = std::ranges::find_if(ran, is_stable);
  const auto unstable = std::ranges::find_if_not(ran, is_stable);
  const bool ill = ran[0]["details"]["ill_conditioned"];
  if (unstable == ran.end())
    return fmt::format("No strategy is at fault{}: {}.",
                       ran[0]["params"].contains("refine") ? " after refinement" : "", remainder(*stable));
  if (ill && pivots(*unstable) && (*unstable)["details"]["status"] == "zero_pivot" &&
      detail(*unstable, "growth") < 1e3) {
    return fmt::format(
        "The matrix is at fault: it is not singular, but so ill-conditioned for {} (condition {}) that {}.",
        format, figure_text(ran[0]["details"]["condition"], 3), mishap(*unstable));
  }
  if (stable == ran.end()) {
    const char* advice = pivots(*unstable) ? "--pivot complete" : "a row swap (--pivot partial)";
    const bool tried = std::ranges::any_of(ran, [](const Json& row) { return row["subject"] == "complete"; });
    return fmt::format("The algorithm is at fault, for the matrix is not singular: {}; try {}.",
                       mishap(*unstable), tried ? "scaling A and b, or a wider format" : advice);
  }
  return fmt::format("Where a strategy fails the algorithm is at fault: {}, and {}; {}.", mishap(*unstable),
                     cure(*stable), remainder(*stable));
}

}  // namespace ulplab::cli
