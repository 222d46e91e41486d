#include "experiments/matmul/judge.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "experiments/matmul/bounds.hpp"
#include "experiments/matmul/shares.hpp"
#include "lab/enclosure.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"

namespace ulplab::matmul {
namespace {

using reference::Depth;

constexpr size_t elements_per_task = 1 << 12;

// Nothing if the screen leaves the rounding open. The errors are ceilings.
std::optional<Outcome> screened(Format format, double got, const Truth::Known& truth) {
  if (truth.radius == infinity()) return std::nullopt;
  const double reach = (magnitude(truth.low) + truth.radius) * (1 + 0x1p-50);
  if (format != f64) {
    const Enclosure enclosure{truth.high, reach,
                              magnitude(truth.low) > truth.radius ? sign_of(truth.low) : 0};
    return assess(format, {}, got, enclosure, false, [](const Assessment& found) {
      return found.settled ? std::optional(found.outcome) : std::nullopt;
    });
  }
  // Below a power of two the spacing halves.
  const double spacing = ulp(f64, truth.high);
  if (reach > 0 && (2 * reach >= spacing || (bits_of(truth.high) & f64.fraction_mask()) == 0))
    return std::nullopt;
  Outcome outcome = classify(f64, got, {truth.high, false});
  if (outcome.measured) {
    outcome.absolute = (magnitude(truth.below(got)) + truth.radius) *
                       (reach > 0 || outcome.steps > 1ULL << 51 ? 1 + 0x1p-50 : 1);
    outcome.ulp = outcome.absolute / spacing;
    outcome.signed_ulp = truth.below(got) / spacing;
  }
  return outcome;
}

struct Findings {
  Tally tally;
  u64 confirmed = 0;
  Split split;

  void merge(const Findings& other) {
    tally.merge(other.tally);
    confirmed += other.confirmed;
    split.merge(other.split);
  }
};

// Whether the ceiling of an error breaks the user's limit, and the error itself may not.
bool on_the_edge(double ceiling, double estimate, std::optional<double> limit) {
  return limit && ceiling > *limit && estimate - (ceiling - estimate) <= *limit * (1 + 0x1p-40);
}

// The lower median of those that are not negative. Their leading bits say in which bucket it lies.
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

void set_bounds(const Mode& mode, size_t k, const Findings& found, const Settings& settings, Row& row) {
  row.bounds = settings.user_bounds();
  for (BoundCheck& check : row.bounds) {
    check.observed = check.measure == Measure::ulp ? row.max_ulp : row.max_abs;
    check.settle(row.special_mismatches > 0, found.tally.peaks[check.measure].value > check.limit);
  }
  const Limit limit = accumulation_limit(mode, k);
  if (!row.bounds.empty() || limit.share >= 1) return;
  BoundCheck& check = row.bounds.emplace_back(
      BoundCheck{.measure = Measure::accumulation, .limit = limit.share, .source = limit.source});
  if (!found.split.used.empty()) {
    check.observed = found.split.used.value;
    check.details["index"] = found.split.used.index;
  }
  check.settle(row.special_mismatches > 0, found.split.ceiling > limit.share);
}

}  // namespace

void judge(const Mode& mode, const Array& got, const Truth& given, const Truth& rounded,
           const Settings& settings, Row& row) {
  const Operands& operands = given.operands();
  std::vector<Findings> parts((got.size() + elements_per_task - 1) / elements_per_task);
  const Array storage(f64, got.size());
  const std::span<double> errors = storage.values<double>();
  // Each slice may underflow on its own.
  const double least_result =
      mode.result.min_normal() * (mode.method == Method::split ? double{split_count} : 1);
  parallel_chunks(
      got.size(),
      [&](size_t begin, size_t end) {
        Findings found;
        for (size_t i = begin; i < end; ++i) {
          const Truth::Known truth = given[i];
          std::optional<Outcome> outcome = screened(mode.result, got[i], truth);
          if (!outcome || on_the_edge(outcome->ulp, magnitude(outcome->signed_ulp), settings.max_ulp) ||
              on_the_edge(outcome->absolute, magnitude(truth.below(got[i])), settings.max_abs)) {
            outcome = exact_element(operands, i).decide(got[i], mode.result, Depth::rounding).outcome;
            ++found.confirmed;
          }
          const bool counted = found.tally.add(*outcome, i);
          errors[i] = counted ? magnitude(outcome->signed_ulp) : -1;
          if (outcome->measured) found.split.add(i, got[i], given, rounded, least_result);
        }
        parts[begin / elements_per_task] = found;
      },
      elements_per_task);
  Findings found;
  for (const Findings& part : parts) found.merge(part);

  const auto witness = [&](u64 index) {
    reference::Decision decision =
        exact_element(operands, index).decide(got[index], mode.result, Depth::figures);
    return Witness{{}, index, got[index], decision.rounded, std::move(decision.exact), decision.outcome};
  };
  const Tally& tally = found.tally;
  row.count = got.size();
  row.exhaustive = true;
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
    if (worst.outcome.ulp > top.value * (1 + 0x1p-40))
      throw MachineError("the exact product contradicts the screen, so no figure is given");
    row.worst = worst;
    row.max_ulp = worst.outcome.ulp;
    row.max_ulp_upper = std::max(top.value, worst.outcome.ulp);
    row.max_abs = farthest.outcome.absolute;
    row.max_steps = witness(tally.peaks[Measure::steps].index).outcome.steps;
    row.max_steps = std::max({row.max_steps.value_or(0), worst.outcome.steps, farthest.outcome.steps});
    row.details["worst_abs"] = as_json(farthest);
  }
  row.details.update({{"median_ulp", figure(median_of(errors))},
                      {"total", found.split.total.json()},
                      {"input", found.split.input.json()},
                      {"accumulation", found.split.accumulation.json()},
                      {"confirmed", found.confirmed}});
  set_bounds(mode, operands.k(), found, settings, row);
}

}  // namespace ulplab::matmul
