#include "experiments/measure/measured.hpp"

#include "experiments/measure/witnesses.hpp"

namespace ulplab {

void Measured::merge(const Measured& later) {
  // A peak is only a ceiling, so it decides only between witnesses that nearly tie.
  const auto raise = [&](Measure m, std::optional<Witness>& own, const std::optional<Witness>& other) {
    if (!other) return;
    const double before = own ? figures(own->outcome)[m] : -1;
    const double after = figures(other->outcome)[m];
    const bool tied = magnitude(after - before) <= (tie - 1) * before;
    if (tied ? later.tallied.tally.peaks[m].value > tallied.tally.peaks[m].value : after > before)
      own = other;
  };
  raise(Measure::ulp, worst, later.worst);
  raise(Measure::absolute, farthest, later.farthest);
  if (!mismatch) mismatch = later.mismatch;
  count += later.count;
  tallied.merge(later.tallied);
  unranked = larger(unranked, later.unranked);
  undecided += later.undecided;
  for (const Measure m : {Measure::ulp, Measure::absolute})
    ceilings[m] = larger(ceilings[m], later.ceilings[m]);
}

void Measured::write(Row& row) const {
  row.count = count;
  row.exhaustive = true;
  row.take_counts(tallied.tally);
  row.undecided = undecided;
  row.worst = worst ? worst : mismatch;
  if (mismatch) row.details["special_mismatch"] = as_json(*mismatch);
  if (worst) {
    row.max_ulp = worst->outcome.ulp;
    row.max_ulp_upper = larger(tallied.tally.peaks[Measure::ulp].value, worst->outcome.ulp);
    row.max_steps = larger(tallied.most_steps, worst->outcome.steps);
  }
  if (farthest) {
    const Witness& largest =
        worst && farthest->outcome.absolute < worst->outcome.absolute ? *worst : *farthest;
    row.max_abs = largest.outcome.absolute;
    row.details["worst_abs"] = as_json(largest);
  }
  if (const double upper = larger(unranked, ceilings[Measure::absolute] / tie);
      upper > row.max_abs.value_or(0))
    row.details["max_abs_upper"] = figure(larger(unranked, ceilings[Measure::absolute]));
  if (undecided > 0 || ceilings[Measure::ulp] > 0)
    row.max_ulp_upper = larger(row.max_ulp_upper.value_or(0), ceilings[Measure::ulp]);
}

std::vector<BoundCheck> Measured::bounds(const Settings& settings, const Row& row, bool broken) const {
  std::vector<BoundCheck> checks = settings.user_bounds();
  for (BoundCheck& check : checks) {
    check.observed = check.measure == Measure::ulp ? row.max_ulp : row.max_abs;
    check.settle(broken || mismatch,
                 larger(tallied.tally.peaks[check.measure].value, ceilings[check.measure]) > check.limit);
  }
  return checks;
}

}  // namespace ulplab
