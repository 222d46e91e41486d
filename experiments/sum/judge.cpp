#include "experiments/sum/judge.hpp"

#include <algorithm>
#include <cmath>

#include "lab/number_text.hpp"
#include "lab/parallel.hpp"

namespace ulplab::sum {
namespace {

using reference::Depth;

constexpr size_t listed_results = 64;

Witness witness_of(const reference::Exact& truth, double got, Format format, std::optional<u64> index) {
  reference::Decision decision = truth.decide(got, format, Depth::figures);
  return {{}, index, got, decision.rounded, std::move(decision.exact), decision.outcome};
}

// Of ascending errors with their runs. A few are each a bin; many are cut into equal parts of their range.
Json histogram_of(const std::vector<std::pair<double, u64>>& errors) {
  constexpr size_t parts = 32;
  Json bins = Json::array();
  for (const auto& [error, runs] : errors) {
    double from = error;
    double to = error;
    if (const double width = (errors.back().first / parts) - (errors.front().first / parts);
        errors.size() > parts && width > 0) {
      const double index =
          std::min(std::floor((error / width) - (errors.front().first / width)), parts - 1.0);
      from = errors.front().first + (index * width);
      to = from + width;
    }
    if (bins.empty() || bins.back()["from"] != figure(from))
      bins.push_back({{"from", figure(from)}, {"to", figure(to)}, {"runs", 0U}});
    bins.back()["runs"] = bins.back()["runs"].get<u64>() + runs;
  }
  return bins;
}

}  // namespace

Judge::Judge(const Problem& problem, const Algorithm& algorithm, Format accumulator)
    : problem_(&problem), algorithm_(algorithm), accumulator_(accumulator), format_(problem.x.format()) {}

double Judge::result_of(const Reduced& reduced) const {
  const u64 divisor = problem_->operation == Operation::mean ? problem_->x.size() : 1;
  if (reduced.exact) {
    // An accumulator of integers has one zero. IEEE 754 makes a sum -0 if all its terms are.
    const Array& x = problem_->x;
    size_t zeros = 0;
    while (zeros < x.size() &&
           bits_of(x[zeros] * (problem_->y ? with_sign(is_negative((*problem_->y)[zeros]), 1) : 1)) ==
               sign_bit)
      ++zeros;
    const double total = reduced.exact->rounded(format_, divisor);
    return total == 0 && zeros == x.size() && zeros > 0 ? -0.0 : total;
  }
  if (divisor == 1 || reduced.value == 0) return round_to(format_, reduced.value).value;
  ExactSum total;
  total.add(reduced.value);
  return round_to(format_, total.rounded(accumulator_, divisor)).value;
}

Judge::Tightest Judge::against_bound(const Facts& facts, const Outcome& outcome, u64 index) const {
  const double limit =
      proven_bound(algorithm_.method, problem_->operation == Operation::mean, facts, accumulator_, format_);
  const double share = outcome.absolute == 0 ? 0 : outcome.absolute / limit;
  // An error a hair over its limit must win, whatever the quotient rounds to.
  return {outcome.absolute > limit ? std::max(share, 2.0) : share, limit, outcome.absolute, index};
}

void Judge::add(const Reduced& reduced) {
  ++runs_;
  const bool scan = problem_->operation == Operation::scan;
  if (scan && !reduced.prefixes) return;
  const double got =
      scan ? round_to(format_, (*reduced.prefixes)[problem_->x.size() - 1]).value : result_of(reduced);
  const u64 bits = is_nan(got) ? bits_of(quiet_nan()) : bits_of(got);
  Seen& seen = seen_[scan ? reduced.prefixes->hash() : bits];
  const Witness last = witness_of(problem_->truth, got, format_, std::nullopt);
  seen = {seen.runs + 1, got, last.outcome.signed_ulp};
  if (scan) {
    add_prefixes(*reduced.prefixes);
  } else {
    add_result(last);
  }
}

void Judge::keep(const Tally& tally, const std::function<Witness(u64)>& witness) {
  const Peak peak = tally.peaks[Measure::ulp];
  if (peak.value > tally_.peaks[Measure::ulp].value) worst_ = witness(peak.index);
  if (tally.special_mismatches.count > 0 && !mismatch_) mismatch_ = witness(tally.special_mismatches.first);
  tally_.merge(tally);
}

void Judge::add_result(const Witness& witness) {
  Tally tally;
  tally.add(witness.outcome, 0);
  tightest_.merge(against_bound(problem_->facts, witness.outcome, 0));
  keep(tally, [&](u64 /*index*/) { return witness; });
}

// Every prefix goes to MPFR. A chunk starts from the exact total of those before it.
void Judge::add_prefixes(const Array& prefixes) {
  const Array& x = problem_->x;
  const size_t size = std::max<size_t>(1 << 12, x.size() >> 10);
  const auto got = [&](size_t i) { return round_to(format_, prefixes[i]).value; };
  std::vector<reference::Total> starts(1);
  for (size_t end = size; end < x.size(); end += size) {
    reference::Total next = reference::total(x, nullptr, end - size, end);
    next.sum.add(starts.back().sum);
    next.sizes.add(starts.back().sizes);
    starts.push_back(next);
  }
  std::vector<std::pair<Tally, Tightest>> parts(starts.size());
  parallel_chunks(
      x.size(),
      [&](size_t begin, size_t end) {
        auto& [tally, tightest] = parts[begin / size];
        reference::Exact truth = starts[begin / size].sum;
        Wide sizes = std::abs(starts[begin / size].sizes.approximate());
        for (size_t i = begin; i < end; ++i) {
          truth.add(x[i]);
          sizes += magnitude(x[i]);
          const reference::Decision decision = truth.decide(got(i), format_, Depth::rounding);
          tally.add(decision.outcome, i);
          if (i + 1 < x.size() && decision.outcome.absolute == 0) continue;
          const Wide size_of_sum =
              std::min<Wide>(sizes, magnitude(got(i)) + static_cast<Wide>(decision.outcome.absolute));
          tightest.merge(
              against_bound({.n = i + 1, .sum = size_of_sum, .sizes = sizes}, decision.outcome, i));
        }
      },
      size);
  Tally all;
  for (const auto& [tally, tightest] : parts) {
    all.merge(tally);
    tightest_.merge(tightest);
  }
  keep(all,
       [&](u64 i) { return witness_of(reference::total(x, nullptr, 0, i + 1).sum, got(i), format_, i); });
}

std::optional<BoundCheck> Judge::proven() const {
  if (algorithm_.is_exact())
    return BoundCheck{.measure = Measure::steps, .source = bound_source(algorithm_.method)};
  if (!problem_->finite || (!is_finite(tightest_.limit) && !mismatch_)) return std::nullopt;
  BoundCheck check{
      .measure = Measure::absolute, .limit = tightest_.limit, .source = bound_source(algorithm_.method)};
  if (worst_) check.observed = tightest_.error;
  if (problem_->operation == Operation::scan) check.details["index"] = tightest_.index;
  return check;
}

Json Judge::spread() const {
  std::vector<Seen> results;
  results.reserve(seen_.size());
  for (const auto& [key, seen] : seen_) results.push_back(seen);
  std::ranges::stable_sort(results, {}, [](const Seen& seen) {
    return std::pair(is_nan(seen.value), is_nan(seen.value) ? 0 : seen.value);
  });
  const auto described = [](const Seen& seen) {
    return Json{{"got", hex_text(seen.value)},
                {"signed_ulp", is_finite(seen.value) ? figure(seen.signed_ulp) : Json()},
                {"runs", seen.runs}};
  };
  Json spread{{"runs", runs_},
              {"distinct", results.size()},
              {"lowest", described(results.front())},
              {"highest", described(results.back())}};
  std::vector<std::pair<double, u64>> errors;
  for (const Seen& seen : results) {
    if (is_finite(seen.value) && is_finite(seen.signed_ulp)) errors.emplace_back(seen.signed_ulp, seen.runs);
  }
  spread["histogram"] = histogram_of(errors);
  std::ranges::stable_sort(results, std::greater(), &Seen::runs);
  results.resize(std::min(results.size(), listed_results));
  for (const Seen& seen : results) spread["commonest"].push_back(described(seen));
  return spread;
}

void Judge::finish(const Settings& settings, Row& row) const {
  const bool scan = problem_->operation == Operation::scan;
  row.count = runs_ * (scan ? problem_->x.size() : 1);
  row.take_counts(tally_);
  row.worst = worst_ ? worst_ : mismatch_;
  if (worst_) {
    row.max_ulp = worst_->outcome.ulp;
    row.max_ulp_upper = std::max(worst_->outcome.ulp, tally_.peaks[Measure::ulp].value);
    row.max_abs = tally_.peaks[Measure::absolute].value;
    row.max_steps =
        std::max(worst_->outcome.steps, static_cast<u64>(tally_.peaks[Measure::steps].value >= 0x1p53
                                                             ? 0
                                                             : tally_.peaks[Measure::steps].value));
  }
  if (mismatch_) row.details["special_mismatch"] = as_json(*mismatch_);
  if (runs_ > 1 && !seen_.empty()) row.details["spread"] = spread();

  row.bounds = settings.user_bounds();
  for (BoundCheck& check : row.bounds)
    check.observed = check.measure == Measure::ulp ? row.max_ulp : row.max_abs;
  if (const auto check = proven(); check && row.bounds.empty()) row.bounds.push_back(*check);
  for (BoundCheck& check : row.bounds) {
    if (check.measure == Measure::steps && row.max_steps)
      check.observed = static_cast<double>(*row.max_steps);
    check.settle(mismatch_.has_value());
  }
}

}  // namespace ulplab::sum
