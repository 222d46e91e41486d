#include "experiments/sum/runs.hpp"

#include <algorithm>
#include <cmath>

#include "experiments/measure/measure.hpp"
#include "lab/number_text.hpp"

namespace ulplab::sum {
namespace {

using reference::Depth;

constexpr size_t listed_results = 64;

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

Runs::Runs(const Problem& problem, const Algorithm& algorithm, Format accumulator)
    : problem_(&problem), algorithm_(algorithm), accumulator_(accumulator), format_(problem.x.format()) {}

double Runs::result_of(const Reduced& reduced) const {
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

Runs::Tightest Runs::against_bound(const Facts& facts, const Outcome& outcome, u64 index) const {
  const double limit =
      proven_bound(algorithm_.method, problem_->operation == Operation::mean, facts, accumulator_, format_);
  const double share = outcome.absolute == 0 ? 0 : outcome.absolute / limit;
  // An error a hair over its limit must win, whatever the quotient rounds to.
  return {outcome.absolute > limit ? std::max(share, 2.0) : share, limit, outcome.absolute, index};
}

void Runs::add(const Reduced& reduced) {
  const bool scan = problem_->operation == Operation::scan;
  if (scan && !reduced.prefixes) return;
  const double got = results_.emplace_back(
      scan ? round_to(format_, (*reduced.prefixes)[problem_->x.size() - 1]).value : result_of(reduced));
  const u64 bits = is_nan(got) ? bits_of(quiet_nan()) : bits_of(got);
  Distinct& seen = seen_[scan ? reduced.prefixes->hash() : bits];
  if (seen.runs++ == 0)
    seen = {1, got, problem_->truth.decide(got, format_, Depth::figures).outcome.signed_ulp};
  if (scan) measure_prefixes(*reduced.prefixes);
}

// The runs' results are measured as an array, whose indices mean nothing to the user.
void Runs::measure_results() {
  const Results results{.format = format_,
                        .count = results_.size(),
                        .got = [&](u64 run) { return results_[run]; },
                        .decide = [&](u64 /*run*/, double got, Format format,
                                      Depth depth) { return problem_->truth.decide(got, format, depth); },
                        .piece_size = results_.size()};
  measured_ = measure_unscreened(results, [&](u64 /*begin*/) {
    return [&](u64 run) {
      const Outcome outcome = problem_->truth.decide(results_[run], format_, Depth::figures).outcome;
      tightest_.merge(against_bound(problem_->facts, outcome, 0));
      return outcome;
    };
  });
  for (std::optional<Witness>* witness : {&measured_.worst, &measured_.farthest, &measured_.mismatch}) {
    if (*witness) (*witness)->index.reset();
  }
}

// Every prefix goes to MPFR. A piece starts from the exact total of those before it.
void Runs::measure_prefixes(const Array& prefixes) {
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
  const auto decide = [&](u64 i, double value, Format format, Depth depth) {
    reference::Exact truth = reference::total(x, nullptr, i / size * size, i + 1).sum;
    truth.add(starts[i / size].sum);
    return truth.decide(value, format, depth);
  };
  std::vector<Tightest> parts(starts.size());
  const Results results{
      .format = format_, .count = x.size(), .got = got, .decide = decide, .piece_size = size};
  measured_.merge(measure_unscreened(results, [&](u64 begin) {
    const reference::Total& start = starts[begin / size];
    return [&, truth = start.sum, sizes = std::abs(start.sizes.approximate())](u64 i) mutable {
      truth.add(x[i]);
      sizes += magnitude(x[i]);
      const Outcome outcome = truth.decide(got(i), format_, Depth::rounding).outcome;
      const Extended sum = std::min(sizes, magnitude(got(i)) + static_cast<Extended>(outcome.absolute));
      if (i + 1 == x.size() || outcome.absolute != 0)
        parts[i / size].merge(against_bound({.n = i + 1, .sum = sum, .sizes = sizes}, outcome, i));
      return outcome;
    };
  }));
  for (const Tightest& part : parts) tightest_.merge(part);
}

std::optional<BoundCheck> Runs::proven() const {
  if (algorithm_.is_exact())
    return BoundCheck{.measure = Measure::steps, .source = bound_source(algorithm_.method)};
  if (!problem_->finite || (!is_finite(tightest_.limit) && !measured_.mismatch)) return std::nullopt;
  BoundCheck check{
      .measure = Measure::absolute, .limit = tightest_.limit, .source = bound_source(algorithm_.method)};
  if (measured_.worst) check.observed = tightest_.error;
  if (problem_->operation == Operation::scan) check.details["index"] = tightest_.index;
  return check;
}

Json Runs::spread() const {
  std::vector<Distinct> results;
  results.reserve(seen_.size());
  for (const auto& [key, seen] : seen_) results.push_back(seen);
  std::ranges::stable_sort(results, {}, [](const Distinct& seen) {
    return std::pair(is_nan(seen.value), is_nan(seen.value) ? 0 : seen.value);
  });
  const auto described = [](const Distinct& seen) {
    return Json{{"got", hex_text(seen.value)},
                {"signed_ulp", is_finite(seen.value) ? figure(seen.signed_ulp) : Json()},
                {"runs", seen.runs}};
  };
  Json spread{{"runs", results_.size()},
              {"distinct", results.size()},
              {"lowest", described(results.front())},
              {"highest", described(results.back())}};
  std::vector<std::pair<double, u64>> errors;
  for (const Distinct& seen : results) {
    if (is_finite(seen.value) && is_finite(seen.signed_ulp)) errors.emplace_back(seen.signed_ulp, seen.runs);
  }
  spread["histogram"] = histogram_of(errors);
  std::ranges::stable_sort(results, std::greater(), &Distinct::runs);
  results.resize(std::min(results.size(), listed_results));
  for (const Distinct& seen : results) spread["commonest"].push_back(described(seen));
  return spread;
}

void Runs::finish(const Settings& settings, Row& row) {
  if (problem_->operation != Operation::scan) measure_results();
  measured_.write(row);
  if (results_.size() > 1) row.details["spread"] = spread();
  row.bounds = measured_.bounds(settings, row);
  if (const auto found = proven(); found && row.bounds.empty()) {
    BoundCheck& check = row.bounds.emplace_back(*found);
    if (check.measure == Measure::steps && row.max_steps)
      check.observed = static_cast<double>(*row.max_steps);
    check.settle(row.special_mismatches > 0);
  }
}

}  // namespace ulplab::sum
