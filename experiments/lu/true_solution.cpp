#include "experiments/lu/true_solution.hpp"

#include <cmath>
#include <numeric>

#include "experiments/measure/measure.hpp"
#include "lab/parallel.hpp"

namespace ulplab::lu {
namespace {

using reference::Depth;

// A solution this short is kept whole in the record.
constexpr size_t listed_components = 12;

// No error is none, even against nothing.
double ratio(Extended error, Extended scale) { return error == 0 ? 0 : static_cast<double>(error / scale); }

}  // namespace

Extended one_norm(const System& system) {
  const size_t n = system.n();
  std::vector<Extended> columns(n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) columns[j] += magnitude(system.a[(i * n) + j]);
  }
  return std::ranges::max(columns);
}

double lapack_ratio(const System& system, const Array& x, std::span<const Extended> residual, double u) {
  Extended error = 0;
  Extended size = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    error += std::abs(residual[i]);
    size += magnitude(x[i]);
  }
  return ratio(error, one_norm(system) * size * u);
}

BoundCheck lapack_check(size_t n) {
  return {.measure = Measure::residual,
          .limit = ratio_limit(n),
          .source = "LAPACK's test ratio, under max(30, n)"};
}

TrueSolution::TrueSolution(const System& system, u64 key, const Progress& progress)
    : system_(&system), one_norm_(one_norm(system)), truth_(system.a, system.b, key, progress) {
  const size_t n = system.n();
  for (size_t i = 0; i < n; ++i) {
    Extended row = 0;
    for (size_t j = 0; j < n; ++j) {
      const double size = magnitude(system.a[(i * n) + j]);
      largest_ = std::max(largest_, size);
      row += size;
    }
    infinity_norm_ = std::max(infinity_norm_, row);
  }
}

double TrueSolution::norm() const {
  const Extended largest = truth_.facts().largest;
  return singular() ? quiet_nan()
                    : std::max(static_cast<double>(largest), largest > 0 ? f64.min_subnormal() : 0);
}

Json TrueSolution::json() const {
  const reference::Solution::Facts& facts = truth_.facts();
  return {{"condition", figure(condition())},
          {"ill_conditioned", ill_conditioned()},
          {"solution_norm", figure(norm())},
          {"rank", facts.rank},
          {"reference", singular() ? Json{{"primes", facts.primes}, {"doubt", facts.doubt}}
                                   : Json{{"bits", facts.bits}, {"steps", facts.steps}}},
          {"inputs", system_->provenance.inputs}};
}

SolutionErrors TrueSolution::errors_of(const Array& x) const {
  SolutionErrors errors;
  if (!singular()) forward(x, errors);
  bool finite = true;
  for (size_t i = 0; i < x.size(); ++i) finite &= is_finite(x[i]);
  if (finite) backward(x, errors);
  return errors;
}

void TrueSolution::forward(const Array& x, SolutionErrors& errors) const {
  const Results results{.format = x.format(),
                        .count = x.size(),
                        .got = [&](u64 i) { return x[i]; },
                        .decide = [&](u64 i, double got, Format format,
                                      Depth depth) { return truth_.decide(i, got, format, depth).decision; },
                        .piece_size = x.size()};
  std::vector<double> ulps;
  double ceiling = 0;
  u64 open = 0;
  Extended worst = 0;
  const auto decide = [&](u64 i) {
    const auto [decision, ulp_upper, undecided] = truth_.decide(i, x[i], x.format(), Depth::rounding);
    if (!decision.outcome.special_mismatch) ulps.push_back(decision.outcome.ulp);
    ceiling = std::max(ceiling, ulp_upper);
    open += static_cast<u64>(undecided);
    worst = std::max(worst, truth_.distance(i, x[i]));
    if (x.size() <= listed_components) errors.components.push_back(witness_at(results, i));
    return decision.outcome;
  };
  Measured& measured =
      errors.measured.emplace(measure_unscreened(results, [&](u64 /*begin*/) { return decide; }));
  measured.undecided = open;
  measured.ceilings[Measure::ulp] = ceiling;
  if (ulps.empty()) return;
  std::ranges::sort(ulps);
  measured.median_ulp = std::midpoint(ulps[(ulps.size() - 1) / 2], ulps[ulps.size() / 2]);
  if (!measured.mismatch && std::isfinite(worst)) errors.forward = ratio(worst, truth_.facts().largest);
}

// Normwise after Rigal and Gaches, and componentwise after Oettli and Prager.
void TrueSolution::backward(const Array& x, SolutionErrors& errors) const {
  const size_t n = x.size();
  const std::vector<Extended> r = reference::residual(system_->a, system_->b, x);
  std::vector<Extended> shares(n);
  parallel_for(n, 64, [&](size_t i) {
    Extended scale = magnitude(system_->b[i]);
    for (size_t j = 0; j < n; ++j) scale += std::abs(static_cast<Extended>(system_->a[(i * n) + j]) * x[j]);
    shares[i] = r[i] == 0 ? 0 : std::abs(r[i]) / scale;
  });
  const auto top = [n](const auto& v) {
    Extended result = 0;
    for (size_t i = 0; i < n; ++i) result = std::max<Extended>(result, std::abs(v[i]));
    return result;
  };
  errors.backward = ratio(top(r), (infinity_norm_ * top(x)) + top(system_->b));
  errors.componentwise = ratio(std::ranges::max(shares), 1);
  errors.lapack_ratio = lapack_ratio(*system_, x, r, x.format().unit_roundoff());
}

}  // namespace ulplab::lu
