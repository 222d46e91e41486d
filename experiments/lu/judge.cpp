#include "experiments/lu/judge.hpp"

#include <cmath>
#include <numeric>

#include "experiments/lu/lu.hpp"
#include "lab/parallel.hpp"

namespace ulplab::lu {
namespace {

using reference::Depth;

// A solution this short is kept whole in the record.
constexpr size_t listed_components = 12;

// No error is none, even against nothing.
Json ratio(long double error, long double scale) {
  return figure(error == 0 ? 0 : static_cast<double>(error / scale));
}

}  // namespace

long double one_norm(const System& system) {
  const size_t n = system.n();
  std::vector<long double> columns(n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) columns[j] += magnitude(system.a[(i * n) + j]);
  }
  return std::ranges::max(columns);
}

double lapack_ratio(const System& system, const Array& x, std::span<const long double> residual, double u) {
  long double error = 0;
  long double size = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    error += std::abs(residual[i]);
    size += magnitude(x[i]);
  }
  return error == 0 ? 0 : static_cast<double>(error / (one_norm(system) * size * u));
}

BoundCheck lapack_check(size_t n) {
  return {.measure = Measure::residual,
          .limit = ratio_limit(n),
          .source = "LAPACK's test ratio, under max(30, n)"};
}

Judge::Judge(const System& system, u64 key, const Progress& progress)
    : system_(&system), one_norm_(one_norm(system)), truth_(system.a, system.b, key, progress) {
  const size_t n = system.n();
  for (size_t i = 0; i < n; ++i) {
    Wide row = 0;
    for (size_t j = 0; j < n; ++j) {
      const double size = magnitude(system.a[(i * n) + j]);
      largest_ = std::max(largest_, size);
      row += size;
    }
    infinity_norm_ = std::max(infinity_norm_, row);
  }
}

Json Judge::facts() const {
  const reference::Solution::Facts& facts = truth_.facts();
  const double condition = singular() ? infinity() : static_cast<double>(one_norm_ * facts.inverse_norm);
  return {{"condition", figure(condition)},
          {"ill_conditioned", !singular() && condition * system_->a.format().unit_roundoff() >= 1},
          {"solution_norm", singular() ? Json()
                                       : figure(std::max(static_cast<double>(facts.largest),
                                                         facts.largest > 0 ? f64.min_subnormal() : 0))},
          {"rank", facts.rank},
          {"reference", singular() ? Json{{"primes", facts.primes}, {"doubt", facts.doubt}}
                                   : Json{{"bits", facts.bits}, {"steps", facts.steps}}},
          {"inputs", system_->provenance.inputs}};
}

void Judge::judge(const Array& x, Row& row) const {
  if (!singular()) forward(x, row);
  bool finite = true;
  for (size_t i = 0; i < x.size(); ++i) finite &= is_finite(x[i]);
  if (finite) backward(x, row);
}

void Judge::forward(const Array& x, Row& row) const {
  const auto witness = [&](size_t i) {
    reference::Decision decision = decide(i, x[i]);
    return Witness{{}, i, x[i], decision.rounded, std::move(decision.exact), decision.outcome};
  };
  Tally tally;
  std::vector<double> errors;
  double upper = 0;
  u64 steps = 0;
  Wide worst = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const auto [decision, ulp_upper, undecided] = truth_.decide(i, x[i], row.format, Depth::rounding);
    if (tally.add(decision.outcome, i)) errors.push_back(decision.outcome.ulp);
    upper = std::max(upper, ulp_upper);
    steps = std::max(steps, decision.outcome.steps);
    worst = std::max(worst, truth_.distance(i, x[i]));
    row.undecided += static_cast<u64>(undecided);
    if (x.size() <= listed_components) row.details["solution"].push_back(as_json(witness(i)));
  }
  row.count = x.size();
  row.exhaustive = true;
  row.take_counts(tally);
  if (row.special_mismatches > 0) {
    row.worst = witness(tally.special_mismatches.first);
    row.details["special_mismatch"] = as_json(witness(tally.special_mismatches.first));
  }
  if (errors.empty()) return;
  row.worst = witness(tally.peaks[Measure::ulp].index);
  row.max_ulp = tally.peaks[Measure::ulp].value;
  row.max_ulp_upper = upper;
  row.max_abs = tally.peaks[Measure::absolute].value;
  row.max_steps = steps;
  std::ranges::sort(errors);
  row.details["median_ulp"] =
      figure(std::midpoint(errors[(errors.size() - 1) / 2], errors[errors.size() / 2]));
  if (row.special_mismatches == 0 && std::isfinite(worst))
    row.details["forward_error"] = ratio(worst, truth_.facts().largest);
}

// Normwise after Rigal and Gaches, and componentwise after Oettli and Prager.
void Judge::backward(const Array& x, Row& row) const {
  const size_t n = x.size();
  const std::vector<Wide> r = reference::residual(system_->a, system_->b, x);
  std::vector<Wide> shares(n);
  parallel_for(n, 64, [&](size_t i) {
    Wide scale = magnitude(system_->b[i]);
    for (size_t j = 0; j < n; ++j) scale += std::abs(static_cast<Wide>(system_->a[(i * n) + j]) * x[j]);
    shares[i] = r[i] == 0 ? 0 : std::abs(r[i]) / scale;
  });
  const auto top = [n](const auto& v) {
    Wide result = 0;
    for (size_t i = 0; i < n; ++i) result = std::max<Wide>(result, std::abs(v[i]));
    return result;
  };
  row.details["backward_error"] = ratio(top(r), (infinity_norm_ * top(x)) + top(system_->b));
  row.details["componentwise_backward_error"] = ratio(std::ranges::max(shares), 1);
  row.details["lapack_ratio"] = figure(lapack_ratio(*system_, x, r, row.format.unit_roundoff()));
}

}  // namespace ulplab::lu
