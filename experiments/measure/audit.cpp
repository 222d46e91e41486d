#include "experiments/measure/audit.hpp"

#include "lab/failure.hpp"
#include "lab/random.hpp"

namespace ulplab {

DoubleDouble precise_truth(const std::function<std::optional<reference::Decision>(double got)>& decide,
                           double guess) {
  std::optional<reference::Decision> found = decide(guess);
  if (found && is_finite(found->rounded) && found->rounded != guess) found = decide(found->rounded);
  if (!found) return DoubleDouble::unknown();
  const Outcome& outcome = found->outcome;
  if (!outcome.measured || outcome.absolute == 0) return {found->rounded};
  return {found->rounded, with_sign(outcome.signed_ulp > 0, outcome.absolute),
          (2 * reference::bulk_doubt * ulp(f64, found->rounded)) + (2 * f64.min_subnormal())};
}

bool audit_estimate(DoubleDouble estimate, DoubleDouble precise, u64 index) {
  if (!estimate.known() || !precise.known()) return false;
  const double gap = magnitude((estimate.high - precise.high) + (estimate.low - precise.low));
  const bool same = estimate.high == precise.high || (is_nan(estimate.high) && is_nan(precise.high));
  const bool finite = is_finite(estimate.high) && is_finite(precise.high);
  if (finite ? gap > (estimate.radius + precise.radius) * (1 + reference::bulk_doubt) : !same)
    fail_audit(index);
  return true;
}

std::vector<u64> audit_sample(u64 count, u64 seed, u64 most) {
  std::vector<u64> indices(std::min(count, most));
  for (u64 k = 0; k < indices.size(); ++k) indices[k] = count <= most ? k : random_bits(seed, k) % count;
  return indices;
}

void audit(const Results& results, const Tally& tally) {
  for (const u64 index : results.audits) {
    if (index - results.first >= results.count) continue;
    const auto decide = [&](double got, Format format = f64) {
      return results.decide(index, got, format, reference::Depth::rounding);
    };
    const DoubleDouble estimate = results.estimate(index);
    audit_estimate(estimate, precise_truth(decide, estimate.high), index);
    const Outcome outcome =
        decide(results.got(index), results.format).value_or(reference::Decision{}).outcome;
    const double peak = larger(tally.peaks[Measure::ulp].value, 0.0);
    if (outcome.ulp > peak + ((1 + peak) * 2 * reference::bulk_doubt) ||
        (outcome.steps > 0 && tally.misrounded == 0) ||
        (outcome.special_mismatch && tally.special_mismatches.first > index))
      fail_audit(index);
  }
}

void fail_audit(u64 index) {
  throw MachineError("MPFR contradicts the screen at index {}, so no figure is given", index);
}

}  // namespace ulplab
