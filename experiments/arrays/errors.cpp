#include "experiments/arrays/errors.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "lab/failure.hpp"
#include "lab/parallel.hpp"

namespace ulplab {
namespace {

// An element whose ceiling is within this factor of the worst error is a tie. Without it, every element of a
// constant array would go to MPFR.
constexpr double tie = 1 + 0x1p-20;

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

struct Worst {
  Witness witness;
  double open = 0;  // The highest ceiling that was left undecided.
};

Worst worst_by(Measure measure, Peak top, u64 count, const std::function<Witness(u64)>& witness,
               const std::function<Ceilings(u64)>& ceilings) {
  Worst worst{witness(top.index)};
  const auto reached = [&] { return figures(worst.witness.outcome)[measure]; };
  const double bar = reached() * tie;
  if (!ceilings || top.value <= bar) return worst;
  Rivals rivals = parallel_merge(count, Rivals{}, [&](Rivals& own, size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      const auto [outcome, slack] = ceilings(index);
      const double ceiling = figures(outcome)[measure];
      if (outcome.special_mismatch || !(ceiling > bar)) continue;
      own.highest.push_back({ceiling, index});
      if (slack < outcome.absolute) own.surest.merge({ceiling * (1 - (slack / outcome.absolute)), index});
    }
    own.trim();
  });
  const auto challenge = [&](u64 index) {
    Witness rival = witness(index);
    // MPFR gives the least subnormal for an error that it cannot tell from 0.
    const bool seen = larger(rival.outcome.ulp, rival.outcome.absolute) > f64.min_subnormal();
    if (seen && figures(rival.outcome)[measure] > reached()) worst.witness = std::move(rival);
  };
  if (rivals.surest.value > bar) challenge(rivals.surest.index);
  for (size_t k = 0; k < rivals.highest.size() && rivals.highest[k].value > reached() * tie; ++k) {
    if (k == most_rivals) {
      worst.open = rivals.highest[k].value;
    } else if (rivals.highest[k].index != top.index) {
      challenge(rivals.highest[k].index);
    }
  }
  return worst;
}

}  // namespace

// The errors' leading bits say in which bucket it lies.
double median_of(std::span<const double> errors) {
  constexpr size_t buckets = 1 << 15;
  const auto bucket = [](double error) { return bits_of(error) >> 48; };
  std::vector<u64> counts(buckets);
  std::mutex guard;
  parallel_chunks(errors.size(), [&](size_t begin, size_t end) {
    std::vector<u64> own(2 * buckets);
    for (size_t i = begin; i < end; ++i) ++own[bucket(errors[i])];
    const std::scoped_lock lock(guard);
    std::ranges::transform(counts, own, counts.begin(), std::plus());
  });
  const u64 total = std::reduce(counts.begin(), counts.end());
  if (total == 0) return quiet_nan();
  u64 rank = (total - 1) / 2;
  u32 middle = 0;
  while (rank >= counts[middle]) rank -= counts[middle++];
  std::vector<double> members;
  std::ranges::copy_if(errors, std::back_inserter(members),
                       [&](double error) { return bucket(error) == middle; });
  std::ranges::nth_element(members, members.begin() + static_cast<i64>(rank));
  return members[rank];
}

void take_maxima(const Tally& tally, const std::function<Witness(u64)>& witness, Row& row,
                 const std::function<Ceilings(u64)>& ceilings) {
  row.take_counts(tally);
  if (row.special_mismatches > 0) {
    row.worst = witness(tally.special_mismatches.first);
    row.details["special_mismatch"] = as_json(witness(tally.special_mismatches.first));
  }
  if (const Peak top = tally.peaks[Measure::ulp]; !top.empty()) {
    const Witness worst = worst_by(Measure::ulp, top, row.count, witness, ceilings).witness;
    const auto [largest, open] =
        worst_by(Measure::absolute, tally.peaks[Measure::absolute], row.count, witness, ceilings);
    const Witness& farthest = largest.outcome.absolute < worst.outcome.absolute ? worst : largest;
    // An error below every precision within reach is itself only a ceiling.
    if (worst.outcome.ulp > (top.value * (1 + 0x1p-40)) + 0x1p-100)
      throw MachineError("the exact result contradicts the screen, so no figure is given");
    row.worst = worst;
    row.max_ulp = worst.outcome.ulp;
    row.max_ulp_upper = std::max(top.value, worst.outcome.ulp);
    row.max_abs = farthest.outcome.absolute;
    row.max_steps = witness(tally.peaks[Measure::steps].index).outcome.steps;
    row.max_steps = std::max({row.max_steps.value_or(0), worst.outcome.steps, farthest.outcome.steps});
    row.details["worst_abs"] = as_json(farthest);
    if (open > farthest.outcome.absolute) row.details["max_abs_upper"] = figure(open);
  }
}

}  // namespace ulplab
