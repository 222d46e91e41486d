// What must hold of any row, whatever ran.
#include <cmath>

#include "cli/records/verifier.hpp"
#include "reference/number.hpp"

namespace ulplab {
namespace {

double field_of(const Json& object, const char* key) { return recorded_figure(object.value(key, Json())); }

// For a measure that may be rounded up in bulk.
bool exceeds(double a, double b) { return a > b * (1 + 0x1p-40); }

// The truth is known here only to its 40 recorded digits.
void check_against_own_truth(const std::string& field, const Json& witness, Format format,
                             Verifier& verifier) {
  const double got = field_of(witness, "got");
  const double rounded = field_of(witness, "rounded");
  const bool in_format = std::ranges::all_of(
      std::array{got, rounded}, [&](double x) { return is_nan(x) || round_to(format, x).value == x; });
  verifier.expect(in_format, field + " has a result that is no value of the format");
  if (!in_format || !is_finite(got) || !is_finite(rounded) || !witness.contains("ulp")) return;
  verifier.expect_same(field + ".steps", witness.at("steps"), steps_between(format, got, rounded));
  if (witness.at("exact").is_null()) return;
  const double size = magnitude(field_of(witness, "exact"));
  if (got == rounded && size > format.max_finite()) return;  // A correct overflow has no error.
  const Outcome outcome =
      reference::decide_text(witness["exact"].get<std::string>(), got, format, {}).outcome;
  const double absolute = field_of(witness, "abs");
  // 40 digits may carry the largest distance over the edge.
  if (!outcome.measured || !is_finite(absolute) ||
      (absolute == f64.max_finite() && !is_finite(outcome.absolute)))
    return;
  verifier.expect(
      magnitude(absolute - outcome.absolute) <= (1e-12 * absolute) + (1e-39 * size) + f64.min_subnormal(),
      field + ".abs is not the distance from its result to its exact value");
  // 40 digits may round up to a power of two, above which the ULP is twice as large.
  const double unit = ulp(format, size);
  const double error = field_of(witness, "ulp");
  const auto agrees = [&](double u) {
    return !(magnitude((error * u) - absolute) > (1e-12 * absolute) + (f64.min_subnormal() * (2 + u)));
  };
  verifier.expect(
      !is_finite(error) || agrees(unit) || ((bits_of(size) & f64.fraction_mask()) == 0 && agrees(unit / 2)),
      field + ".ulp is not its absolute error in ULP");
}

// A search's are in no count of the row.
bool has_mismatches(const Json& row) {
  return row["special_mismatches"] != 0 ||
         row["details"].value("search", Json::object()).value("special_mismatches", Json(0)) != 0;
}

void check_maxima(const Json& row, Verifier& verifier) {
  const Json& worst = row["worst"];
  const double most = field_of(row, "max_ulp");
  if (!is_nan(most)) verifier.expect(!worst.is_null(), "max_ulp has no witness");
  if (worst.contains("ulp") && !worst["ulp"].is_null() && !is_nan(most))
    verifier.expect_same("max_ulp", row["max_ulp"], worst["ulp"]);
  if (worst.contains("ulp") && is_nan(most))
    verifier.expect(worst["ulp"].is_null() || row["flushed"] != 0,
                    "max_ulp is missing, though its witness has an error");
  if (const Json farthest = row["details"].value("worst_abs", Json()); !farthest.is_null())
    verifier.expect_same("max_abs", row["max_abs"], farthest.at("abs"));
  verifier.expect(!exceeds(most, field_of(row, "max_ulp_upper")), "max_ulp is above its ceiling");
  // A result that is documented to be flushed stays out of the maxima.
  for_each_witness(row, [&](const std::string& field, const Json& witness) {
    if (field.ends_with("flushed") || (row["flushed"] != 0 && field_of(witness, "got") == 0)) return;
    verifier.expect(!exceeds(field_of(witness, "ulp"), field_of(row, "max_ulp_upper")),
                    "max_ulp_upper is below that of " + field);
    verifier.expect(!exceeds(field_of(witness, "abs"), field_of(row, "max_abs")),
                    "max_abs is below that of " + field);
    verifier.expect(!exceeds(field_of(witness, "steps"), field_of(row, "max_steps")),
                    "max_steps is below that of " + field);
    if (witness.contains("steps") && witness["steps"].is_null())
      verifier.expect(has_mismatches(row), field + " is a special mismatch that is not counted");
  });
  // A step is at least half of an ULP of the truth, and the rounded truth within one ULP of it.
  verifier.expect(!(field_of(row, "max_steps") > (2 * field_of(row, "max_ulp_upper")) + 2) ||
                      field_of(row, "max_ulp_upper") > 0.25 / format_of_row(row).unit_roundoff(),
                  "max_steps is more than max_ulp allows");
  verifier.expect((field_of(row, "max_steps") > 0) == (row["misrounded"] != 0) || row["undecided"] != 0 ||
                      (row["misrounded"] == 0 && row["details"].contains("search")),
                  "misrounded and max_steps disagree");
  for (const char* key : {"misrounded", "special_mismatches", "flushed", "wrong_zero_signs", "undecided"})
    verifier.expect(row[key] <= row["count"], fmt::format("{} is more than count", key));
}

void check_verdicts(const Json& row, Verifier& verifier) {
  size_t verdict = 0;
  for (size_t i = 0; const Json& bound : row["bounds"]) {
    const std::string field = fmt::format("bounds.{}", i++);
    verdict =
        std::max<size_t>(verdict, std::ranges::find(verdict_names, bound["verdict"]) - verdict_names.begin());
    const bool over = field_of(bound, "observed") > field_of(bound, "limit");
    const bool mismatched = has_mismatches(row) && bound["measure"] != "violations";
    const bool excused =
        mismatched || row["wrong_zero_signs"] != 0 || row["details"].value("status", "solved") != "solved" ||
        (bound["measure"] == "lapack_ratio" && field_of(bound, "observed") == field_of(bound, "limit"));
    if (over || (mismatched && bound["domain"] == "all"))
      verifier.expect_same(field + ".verdict", bound["verdict"], "fail");
    verifier.expect(bound["verdict"] != "fail" || over || excused, field + " fails with nothing to break it");
    const std::string measure = bound["measure"];
    if (const Json witness = bound.value("witness", Json()); witness.contains(measure)) {
      verifier.expect_same(field + ".observed", figure(field_of(bound, "observed")),
                           figure(field_of(witness, measure.c_str())));
    } else if (const std::string most = "max_" + measure;
               row.contains(most) && !bound.contains("witness") && !bound.contains("index")) {
      verifier.expect_same(field + ".observed", figure(field_of(bound, "observed")),
                           figure(field_of(row, most.c_str())));
    }
  }
  if (row["verdict"] == "skipped") {
    verifier.expect(row["count"] == 0 && row["bounds"].empty() && row["worst"].is_null(),
                    "it is skipped, and has results");
  } else {
    verifier.expect_same("verdict", row["verdict"], verdict_names.at(verdict));
  }
}

}  // namespace

void check_consistency(const Json& row, Verifier& verifier) {
  const Format format = format_of_row(row);
  for_each_witness(row, [&](const std::string& field, const Json& witness) {
    check_against_own_truth(field, witness, format, verifier);
  });
  check_maxima(row, verifier);
  check_verdicts(row, verifier);
}

}  // namespace ulplab
