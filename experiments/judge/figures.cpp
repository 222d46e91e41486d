#include "experiments/judge/figures.hpp"

#include "experiments/arrays/errors.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {
namespace {

using reference::Depth;

struct Counts {
  Tally tally;
  std::array<u64, histogram_bins> histogram{};
  u64 not_finite = 0;
  std::vector<u64> open;  // Positions.

  // Gives the ULP error, or -1 for a special mismatch.
  double add(const Outcome& outcome, u64 index, double got) {
    if (!tally.add(outcome, index)) return -1;
    ++histogram[histogram_bin(magnitude(outcome.signed_ulp))];
    not_finite += static_cast<u64>(!is_finite(got));
    return magnitude(outcome.signed_ulp);
  }
  void merge(const Counts& other) {
    tally.merge(other.tally);
    std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
    not_finite += other.not_finite;
    open.insert(open.end(), other.open.begin(), other.open.end());
  }
};

template <class Use>
bool with_outcome(Wide value, Format format, double got, bool signed_zeros, const Use& use) {
  // A truth far below the least subnormal rounds to a zero, even if its sign is unknown.
  const double reach = magnitude(value.high) + value.radius;
  if (reach < 0x1p-900 && value.radius > 0 && format != f64 && !signed_zeros)
    value = {with_sign(got > 0, reach)};
  return screened(format, got, value.high, value.low, value.radius, use);
}

// What an undecided element's error may be, at most.
Outcome ceiling_of(const Wide& value, Format format, double got) {
  const double error = (value.distance(got) + value.radius) * (1 + 0x1p-50);
  if (!is_finite(error)) return {.ulp = infinity(), .absolute = infinity()};
  const double least = larger(0.0, (magnitude(value.high) * (1 - 0x1p-52)) - value.radius);
  return {.ulp = error / ulp(format, least), .absolute = error};
}

// Where MPFR cannot settle it, the screen did.
Witness witness_at(Truth& truth, const Array& got, u64 index) {
  const u64 position = truth.placement().position_of(index);
  if (auto decision = truth.decide(position, got[index], Depth::figures))
    return {{}, index, got[index], decision->rounded, std::move(decision->exact), decision->outcome};
  const Wide value = truth[position].truth;
  Outcome outcome{.special_mismatch = true};
  with_outcome(value, truth.format(), got[index], false, [&](const Outcome& found) {
    outcome = found;
    return true;
  });
  return {{}, index, got[index], Grid{truth.format()}(value.high), std::nullopt, outcome};
}

}  // namespace

void measure_output(Truth& truth, const Array& got, bool signed_zeros, const Settings& settings, Row& row) {
  const Placement& placement = truth.placement();
  const Format format = truth.format();
  const Array storage(f64, got.size());
  const std::span<double> errors = storage.values<double>();
  Counts counts = parallel_merge(got.size(), Counts{}, [&](Counts& own, size_t begin, size_t end) {
    vectorized([&] {
      for (size_t index = begin; index < end; ++index) {
        const u64 position = placement.position_of(index);
        const Wide& value = truth[position].truth;
        const double y = got[index];
        const auto count_if_clear = [&](const Outcome& outcome) {
          if (on_the_edge(outcome.ulp, magnitude(outcome.signed_ulp), settings.max_ulp) ||
              on_the_edge(outcome.absolute, value.distance(y), settings.max_abs))
            return false;
          errors[index] = own.add(outcome, index, y);
          return true;
        };
        if (truth.is_vague(value) || !with_outcome(value, format, y, signed_zeros, count_if_clear))
          own.open.push_back(position);
      }
    });
  });

  std::vector<u64> open = std::move(counts.open);
  std::ranges::sort(open);
  std::vector<std::optional<Outcome>> decided(open.size());
  truth.decide_each(open, [&](size_t k, const Decider& decider, size_t j, u64& cost) {
    if (const auto decision = decider(j, got[placement.index_of(open[k])], format, Depth::rounding, cost))
      decided[k] = decision->outcome;
  });
  std::vector<size_t> order(open.size());
  std::iota(order.begin(), order.end(), 0);
  if (placement.inner > 1)
    std::ranges::sort(order, {}, [&](size_t k) { return placement.index_of(open[k]); });
  Counts late;
  ByMeasure<double> ceilings;
  for (const size_t k : order) {
    const u64 index = placement.index_of(open[k]);
    const Wide& value = truth[open[k]].truth;
    errors[index] = -1;
    if (const std::optional<Outcome>& outcome = decided[k]) {
      errors[index] = late.add(*outcome, index, got[index]);
      continue;
    }
    // A truth that is surely finite needs no more precision to show that a NaN is wrong.
    if (!is_finite(got[index]) && magnitude(value.high) + value.radius < format.max_finite()) {
      late.add({.special_mismatch = true}, index, got[index]);
      continue;
    }
    ++row.undecided;
    const Outcome ceiling = ceiling_of(value, format, got[index]);
    ceilings[Measure::ulp] = larger(ceilings[Measure::ulp], ceiling.ulp);
    ceilings[Measure::absolute] = larger(ceilings[Measure::absolute], ceiling.absolute);
  }
  counts.merge(late);
  if (!signed_zeros) counts.tally.wrong_zero_signs = {};

  row.count = got.size();
  row.exhaustive = true;
  const auto ceilings_at = [&](u64 index) {
    const u64 position = placement.position_of(index);
    if (const auto at = std::ranges::lower_bound(open, position); at != open.end() && *at == position)
      return Ceilings{decided[at - open.begin()].value_or(Outcome{})};
    const Wide& value = truth[position].truth;
    Ceilings found{.slack = 2 * (value.radius + (format == f64 ? 0 : magnitude(value.low)))};
    with_outcome(value, format, got[index], signed_zeros, [&](const Outcome& outcome) {
      found.outcome = outcome;
      return true;
    });
    return found;
  };
  take_maxima(counts.tally, [&](u64 index) { return witness_at(truth, got, index); }, row, ceilings_at);
  if (row.undecided > 0) row.max_ulp_upper = larger(row.max_ulp_upper.value_or(0), ceilings[Measure::ulp]);
  row.details.update({{"median_ulp", figure(median_of(errors))},
                      {"histogram", histogram_json(counts.histogram)},
                      {"not_finite", counts.not_finite},
                      {"confirmed", open.size() - row.undecided}});
  row.bounds = settings.user_bounds();
  for (BoundCheck& check : row.bounds) {
    check.observed = check.measure == Measure::ulp ? row.max_ulp : row.max_abs;
    check.settle(row.special_mismatches > 0,
                 larger(counts.tally.peaks[check.measure].value, ceilings[check.measure]) > check.limit);
  }
}

}  // namespace ulplab::judge
