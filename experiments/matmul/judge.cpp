#include "experiments/matmul/judge.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <numeric>

#include "experiments/matmul/bounds.hpp"
#include "lab/enclosure.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"
#include "reference/exact.hpp"

namespace ulplab::matmul {
namespace {

using reference::Depth;

constexpr size_t elements_per_task = 1 << 12;

bool has_extreme_values(const Matrix& matrix, double least, double most) {
  std::atomic<bool> found = false;
  parallel_chunks(matrix.all().size(), [&](size_t begin, size_t end) {
    const auto extreme = [&](double x) {
      return x != 0 && is_finite(x) && (magnitude(x) < least || magnitude(x) > most);
    };
    if (std::ranges::any_of(matrix.all().subspan(begin, end - begin), extreme)) found = true;
  });
  return found;
}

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

// One kind of error, as a share of each element's |c| + sum |a| |b|.
struct Shares {
  u64 count = 0;
  double max_abs = 0;
  double most = 0;
  double squares = 0;
  double total = 0;
  double outward = 0;  // Positive where the error points away from zero.

  void add(double error, double truth, double size) {
    const double share = error == 0 ? 0 : error / size;
    if (is_finite(share))
      merge({1, magnitude(error), magnitude(share), share * share, share, share * sign_of(truth)});
  }
  void merge(const Shares& other) {
    *this = {count + other.count,      larger(max_abs, other.max_abs),
             larger(most, other.most), squares + other.squares,
             total + other.total,      outward + other.outward};
  }
  [[nodiscard]] Json json() const {
    const auto mean = [&](double sum) { return sum / static_cast<double>(count); };
    if (count == 0) return {};
    return {{"max_abs", figure(max_abs)},
            {"max_relative", figure(most)},
            {"rms_relative", figure(std::sqrt(mean(squares)))},
            {"bias", figure(mean(total))},
            {"outward_bias", figure(mean(outward))}};
  }
};

struct Findings {
  Tally tally;
  u64 confirmed = 0;
  Shares total, input, accumulation;
  Peak used;           // The accumulation's error, in the bound's terms.
  double ceiling = 0;  // Of that.

  void merge(const Findings& other) {
    tally.merge(other.tally);
    confirmed += other.confirmed;
    total.merge(other.total);
    input.merge(other.input);
    accumulation.merge(other.accumulation);
    used.merge(other.used);
    ceiling = larger(ceiling, other.ceiling);
  }

  void add_parts(double got, const Truth::Known& given, const Truth::Known& rounded, double least_result,
                 size_t index) {
    total.add(given.below(got), given.high, given.size);
    input.add(given.below(rounded.high) + rounded.low, given.high, given.size);
    accumulation.add(rounded.below(got), rounded.high, given.size);
    const double scale = rounded.size + least_result;
    const double share = magnitude(rounded.below(got)) / scale;
    if (is_finite(share)) used.merge({share, index});
    if (is_finite(got))
      ceiling = larger(ceiling,
                       is_finite(share) && is_finite(scale) ? share + (rounded.radius / scale) : infinity());
  }
};

// Whether the ceiling of an error breaks the user's limit, and the error itself may not.
bool on_the_edge(double ceiling, double estimate, std::optional<double> limit) {
  return limit && ceiling > *limit && estimate - (ceiling - estimate) <= *limit * (1 + 0x1p-40);
}

// The lower median of those that are not negative. Their leading bits say in which bucket it lies.
double median_of(std::span<const float> errors) {
  constexpr size_t buckets = 1 << 13;
  const auto bucket = [](float error) { return std::bit_cast<u32>(error) >> 18; };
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
  std::vector<float> members;
  std::ranges::copy_if(errors, std::back_inserter(members),
                       [&](float error) { return bucket(error) == middle; });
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
  if (!found.used.empty()) {
    check.observed = found.used.value;
    check.details["index"] = found.used.index;
  }
  check.settle(row.special_mismatches > 0, found.ceiling > limit.share);
}

}  // namespace

Truth::Truth(const Operands& operands, double least_factor, const Device& device)
    : operands_(&operands),
      estimates_(screen({least_factor}, operands, device)),
      extreme_(has_extreme_values(operands.a, 0x1p-450, 0x1p450) ||
               has_extreme_values(operands.b, 0x1p-450, 0x1p450) ||
               (operands.c && has_extreme_values(*operands.c, 0, 0x1p900))) {}

Truth::Known Truth::operator[](size_t index) const {
  const auto [high, low, noise, size] = estimates_.all()[index];
  if (!extreme_ && !is_finite(high)) return {high, 0, 0, size};  // An infinity or a NaN among the operands.
  if (!(size < 0x1p1020)) return {high, 0, infinity(), size};
  const auto steps = static_cast<double>(operands_->k() + 2);
  const double radius = (steps * 0x1p-52 * noise) + (extreme_ ? steps * f64.min_subnormal() : 0);
  const double sum = low == 0 ? high : high + low;
  const double part = sum - high;
  return {sum, (high - (sum - part)) + (low - part), radius, size};
}

reference::Decision decide_element(const Operands& operands, size_t index, double got, Format format,
                                   Depth depth) {
  return reference::dot(operands.a.row(index / operands.n()), operands.b.row(index % operands.n()),
                        operands.start(index))
      .decide(got, format, depth);
}

void judge(const Mode& mode, const Array& got, const Truth& given, const Truth& rounded,
           const Settings& settings, Row& row) {
  const Operands& operands = given.operands();
  std::vector<Findings> parts((got.size() + elements_per_task - 1) / elements_per_task);
  const Array storage(f32, got.size());
  const std::span<float> errors = storage.values<float>();
  parallel_chunks(
      got.size(),
      [&](size_t begin, size_t end) {
        Findings found;
        for (size_t i = begin; i < end; ++i) {
          const Truth::Known truth = given[i];
          std::optional<Outcome> outcome = screened(mode.result, got[i], truth);
          if (!outcome || on_the_edge(outcome->ulp, magnitude(outcome->signed_ulp), settings.max_ulp) ||
              on_the_edge(outcome->absolute, magnitude(truth.below(got[i])), settings.max_abs)) {
            outcome = decide_element(operands, i, got[i], mode.result, Depth::rounding).outcome;
            ++found.confirmed;
          }
          const bool counted = found.tally.add(*outcome, i);
          errors[i] =
              counted ? static_cast<float>(smaller(magnitude(outcome->signed_ulp), f32.max_finite())) : -1;
          if (outcome->measured)
            found.add_parts(got[i], truth, rounded[i],
                            mode.result.min_normal() * (mode.method == Method::split ? split_count : 1), i);
        }
        parts[begin / elements_per_task] = found;
      },
      elements_per_task);
  Findings found;
  for (const Findings& part : parts) found.merge(part);

  const auto witness = [&](u64 index) {
    reference::Decision decision = decide_element(operands, index, got[index], mode.result, Depth::figures);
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
                      {"total", found.total.json()},
                      {"input", found.input.json()},
                      {"accumulation", found.accumulation.json()},
                      {"confirmed", found.confirmed}});
  set_bounds(mode, operands.k(), found, settings, row);
}

}  // namespace ulplab::matmul
