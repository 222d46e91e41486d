#include "experiments/arrays/errors.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "lab/failure.hpp"
#include "lab/parallel.hpp"

namespace ulplab {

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

void take_maxima(const Tally& tally, const std::function<Witness(u64)>& witness, Row& row) {
  row.take_counts(tally);
  if (row.special_mismatches > 0) {
    row.worst = witness(tally.special_mismatches.first);
    row.details["special_mismatch"] = as_json(witness(tally.special_mismatches.first));
  }
  if (const Peak top = tally.peaks[Measure::ulp]; !top.empty()) {
    const Witness worst = witness(top.index);
    const Witness farthest =
        std::max(witness(tally.peaks[Measure::absolute].index), worst,
                 [](const Witness& a, const Witness& b) { return a.outcome.absolute < b.outcome.absolute; });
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
  }
}

}  // namespace ulplab
