#include "experiments/matmul/judge.hpp"

#include "experiments/arrays/errors.hpp"
#include "experiments/matmul/bounds.hpp"
#include "experiments/matmul/shares.hpp"
#include "lab/parallel.hpp"

namespace ulplab::matmul {
namespace {

using reference::Depth;

constexpr size_t elements_per_task = 1 << 12;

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
          const auto count = [&](const Outcome& outcome) {
            errors[i] = found.tally.add(outcome, i) ? magnitude(outcome.signed_ulp) : -1;
            if (outcome.measured) found.split.add(i, got[i], given, rounded, least_result);
            return true;
          };
          const auto count_if_clear = [&](const Outcome& outcome) {
            return !on_the_edge(outcome.ulp, magnitude(outcome.signed_ulp), settings.max_ulp) &&
                   !on_the_edge(outcome.absolute, magnitude(truth.below(got[i])), settings.max_abs) &&
                   count(outcome);
          };
          if (screened(mode.result, got[i], truth.high, truth.low, truth.radius, count_if_clear)) continue;
          count(exact_element(operands, i).decide(got[i], mode.result, Depth::rounding).outcome);
          ++found.confirmed;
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
  row.count = got.size();
  row.exhaustive = true;
  take_maxima(found.tally, witness, row, [&](u64 index) {
    const Truth::Known truth = given[index];
    Ceilings known{.slack = 2 * (truth.radius + (mode.result == f64 ? 0 : magnitude(truth.low)))};
    const auto keep = [&](const Outcome& outcome) {
      known.outcome = outcome;
      return true;
    };
    if (screened(mode.result, got[index], truth.high, truth.low, truth.radius, keep)) return known;
    return Ceilings{exact_element(operands, index).decide(got[index], mode.result, Depth::rounding).outcome};
  });
  row.details.update({{"median_ulp", figure(median_of(errors))},
                      {"total", found.split.total.json()},
                      {"input", found.split.input.json()},
                      {"accumulation", found.split.accumulation.json()},
                      {"confirmed", found.confirmed}});
  set_bounds(mode, operands.k(), found, settings, row);
}

}  // namespace ulplab::matmul
