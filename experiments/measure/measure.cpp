#include "experiments/measure/measure.hpp"

#include "experiments/measure/audit.hpp"
#include "experiments/measure/witnesses.hpp"
#include "lab/median.hpp"

namespace ulplab {
namespace {

// An error below every precision within MPFR's reach is itself only a ceiling, in ULP (calibrated).
constexpr double least_seen = 0x1p-100;

// Counts a result that MPFR gave up on, by what the screen knows of it. Its error may be known although its
// rounding is not, and `known` has the largest such.
void count_undecided(const Results& results, u64 index, Tallied& late, Measured& measured,
                     ByMeasure<Peak>& known) {
  const DoubleDouble truth = results.estimate(index);
  const double got = results.got(index);
  // A truth that is surely finite needs no more precision to show that a NaN is wrong.
  if (!is_finite(got) && magnitude(truth.high) + truth.radius < results.format.max_finite()) {
    late.count({.special_mismatch = true}, index, got);
    return;
  }
  ++measured.undecided;
  const Ceiling ceiling = ceiling_of(results.format, got, truth);
  measured.ceilings[Measure::ulp] = larger(measured.ceilings[Measure::ulp], ceiling.ulp);
  measured.ceilings[Measure::absolute] = larger(measured.ceilings[Measure::absolute], ceiling.absolute);
  const double floor = truth.distance(got) - truth.radius;
  if (!(ceiling.absolute < floor * tie)) return;
  known[Measure::absolute].merge({ceiling.absolute, index});
  if (ceiling.ulp < floor / ulp(results.format, magnitude(truth.high) + truth.radius) * tie)
    known[Measure::ulp].merge({ceiling.ulp, index});
}

}  // namespace

Ceiling ceiling_of(Format format, double got, DoubleDouble truth) {
  const double error = (truth.distance(got) + truth.radius) * round_up;
  if (!is_finite(error)) return {infinity(), infinity()};
  const double least = larger(0.0, (magnitude(truth.high) * (1 - (2 * f64.unit_roundoff()))) - truth.radius);
  return {error / ulp(format, least), error};
}

Measured conclude(const Results& results, Tallied tallied, std::span<double> errors) {
  Measured measured{.count = results.count};
  std::vector<u64> open = std::exchange(tallied.open, {});
  std::ranges::sort(open);
  const auto decided = open.empty() ? std::vector<std::optional<Outcome>>() : results.decide_late(open);
  Tallied late{.confirmed = open.size()};
  ByMeasure<Peak> known;
  for (size_t k = 0; k < open.size(); ++k) {
    const std::optional<Outcome>& outcome = decided[k];
    const double error = outcome ? late.count(*outcome, open[k], results.got(open[k])) : -1;
    if (!outcome) count_undecided(results, open[k], late, measured, known);
    if (!errors.empty()) errors[open[k] - results.first] = error;
  }
  late.confirmed -= measured.undecided;
  tallied.merge(late);
  Tally& tally = tallied.tally;
  if (!results.signed_zeros) tally.wrong_zero_signs = {};
  audit(results, tally);

  const auto settled = [&](u64 index) -> std::optional<Outcome> {
    const auto at = std::ranges::lower_bound(open, index);
    if (at == open.end() || *at != index) return std::nullopt;
    return decided[at - open.begin()].value_or(Outcome{});
  };
  if (tally.special_mismatches.count > 0)
    measured.mismatch = witness_at(results, tally.special_mismatches.first);
  if (const Peak top = tally.peaks[Measure::ulp]; !top.empty()) {
    const Witness worst = worst_by(Measure::ulp, top, results, settled).witness;
    if (results.estimate && worst.outcome.ulp > (top.value * (1 + reference::bulk_doubt)) + least_seen)
      fail_audit(top.index);
    const Worst farthest = worst_by(Measure::absolute, tally.peaks[Measure::absolute], results, settled);
    measured.worst = worst;
    measured.farthest = farthest.witness;
    measured.unranked = farthest.unranked;
  }
  const auto raise = [&](Measure measure, std::optional<Witness>& own) {
    if (!known[measure].empty() && (!own || known[measure].value > figures(own->outcome)[measure] * tie))
      own = witness_at(results, known[measure].index);
  };
  raise(Measure::ulp, measured.worst);
  raise(Measure::absolute, measured.farthest);
  if (!errors.empty()) measured.median_ulp = median_of(errors);
  measured.tallied = std::move(tallied);
  return measured;
}

Measured measure_unscreened(const Results& results,
                            const std::function<std::function<Outcome(u64 index)>(u64 begin)>& decider) {
  const auto screen = [&](u64 index) { return std::pair(results.got(index), DoubleDouble::unknown()); };
  return measure(results, {}, [&](u64 begin, u64 /*end*/, const auto& loop) {
    loop(results.format, screen, decider(begin), see_nothing);
  });
}

}  // namespace ulplab
