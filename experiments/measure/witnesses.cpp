#include "experiments/measure/witnesses.hpp"

#include "experiments/measure/audit.hpp"
#include "experiments/measure/measure.hpp"
#include "lab/numeric/grid.hpp"
#include "lab/parallel.hpp"

namespace ulplab {
namespace {

// Rivals remain beyond this only where thousands of errors lie below the screen's radius.
constexpr size_t most_rivals = 1 << 12;

// The elements with the highest ceilings above some error, and the one that is surest to be large.
struct Rivals {
  std::vector<Peak> highest;
  Peak surest;

  void trim() {
    std::ranges::sort(highest, {}, [](const Peak& peak) { return std::pair(-peak.value, peak.index); });
    highest.resize(std::min(highest.size(), most_rivals + 1));
  }
  void merge(const Rivals& other) {
    highest.insert(highest.end(), other.highest.begin(), other.highest.end());
    surest.merge(other.surest);
    trim();
  }
};

Rivals rivals_above(double bar, Measure measure, const Results& results,
                    const std::function<std::optional<Outcome>(u64)>& settled) {
  const std::vector<u64> chosen = results.reaching ? results.reaching(measure, bar) : std::vector<u64>();
  const u64 count = results.reaching ? chosen.size() : results.count;
  return parallel_merge(count, Rivals{}, [&](Rivals& own, u64 begin, u64 end) {
    for (u64 k = begin; k < end; ++k) {
      const u64 index = results.reaching ? chosen[k] : results.first + k;
      // `slack` is how much of the absolute ceiling may be the screen's.
      const auto enter = [&](const Outcome& outcome, double slack) {
        const double ceiling = figures(outcome)[measure];
        if (outcome.special_mismatch || !(ceiling > bar)) return true;
        own.highest.push_back({ceiling, index});
        if (slack < outcome.absolute) own.surest.merge({ceiling * (1 - (slack / outcome.absolute)), index});
        return true;
      };
      const double got = results.got(index);
      const DoubleDouble truth = results.estimate(index);
      const double slack = 2 * (truth.radius + (results.format == f64 ? 0 : magnitude(truth.low)));
      if (const std::optional<Outcome> outcome = settled(index)) {
        enter(*outcome, 0);
      } else if (!screened(results.format, {results.signed_zeros}, got, truth,
                           [&](const Outcome& found) { return enter(found, slack); })) {
        enter(results.decide(index, got, results.format, reference::Depth::rounding).value().outcome, 0);
      }
    }
    own.trim();
  });
}

}  // namespace

Witness witness_at(const Results& results, u64 index) {
  const double got = results.got(index);
  if (auto decision = results.decide(index, got, results.format, reference::Depth::figures))
    return witness_of(std::move(*decision), got, index);
  const DoubleDouble truth = results.estimate(index);
  const double rounded = Grid{results.format}(truth.high);
  Witness witness{{}, index, got, rounded, std::nullopt, {.special_mismatch = true}};
  if (const Ceiling ceiling = ceiling_of(results.format, got, truth); is_finite(ceiling.absolute + rounded)) {
    witness.outcome = classify(results.format, got, {rounded, false});
    witness.outcome.ulp = ceiling.ulp;
    witness.outcome.absolute = ceiling.absolute;
  }
  screened(results.format, {.signed_zeros = false}, got, truth, [&](const Outcome& found) {
    witness.outcome = found;
    return true;
  });
  return witness;
}

Worst worst_by(Measure measure, Peak top, const Results& results,
               const std::function<std::optional<Outcome>(u64)>& settled) {
  Worst worst{witness_at(results, top.index)};
  const auto reached = [&] { return figures(worst.witness.outcome)[measure]; };
  const double bar = reached() * tie;
  if (!results.estimate || top.value <= bar) return worst;
  if (results.exact) fail_audit(top.index);
  const Rivals rivals = rivals_above(bar, measure, results, settled);
  const auto challenge = [&](u64 index) {
    Witness rival = witness_at(results, index);
    // MPFR gives the least subnormal for an error that it cannot tell from 0.
    const bool seen = larger(rival.outcome.ulp, rival.outcome.absolute) > f64.min_subnormal();
    if (seen && figures(rival.outcome)[measure] > reached()) worst.witness = std::move(rival);
  };
  if (rivals.surest.value > bar) challenge(rivals.surest.index);
  for (size_t k = 0; k < rivals.highest.size() && rivals.highest[k].value > reached() * tie; ++k) {
    if (k == most_rivals) {
      worst.unranked = rivals.highest[k].value;
    } else if (rivals.highest[k].index != top.index) {
      challenge(rivals.highest[k].index);
    }
  }
  return worst;
}

}  // namespace ulplab
