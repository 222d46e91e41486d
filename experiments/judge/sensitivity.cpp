#include "experiments/judge/sensitivity.hpp"

#include <cmath>

#include "kernels/lu/solver.hpp"
#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {

Sensitivity::Sensitivity(const Array& a, size_t n) : n_(n), inverse_(n * n) {
  const Array wide = a.in(f64);
  const Array zeros = Array::of(f64, Vector(n));
  const lu::Solved solved = lu::host_solve({&wide, &zeros, {"partial", lu::Pivoting::partial}});
  rows_.assign(wide.values<double>().begin(), wide.values<double>().end());
  factors_.assign(solved.factors.values<double>().begin(), solved.factors.values<double>().end());
  for (size_t k = 0; k < n; ++k) {
    if (solved.row_swaps[k] != k)
      std::swap_ranges(&rows_[k * n], &rows_[k * n] + n, &rows_[solved.row_swaps[k] * n]);
  }
  // Substitution on the identity, a few columns at a time.
  constexpr size_t columns = 32;
  parallel_for((n + columns - 1) / columns, 1, [&](size_t task) {
    std::vector<std::array<double, columns>> x(n);
    const size_t first = task * columns;
    const size_t count = std::min(columns, n - first);
    const auto eliminate = [&](size_t i, size_t from, size_t to, double pivot) {
      vectorized([&] {
        std::array<double, columns> row = x[i];
        for (size_t k = from; k < to; ++k) {
          for (size_t j = 0; j < columns; ++j) row[j] -= factors_[(i * n) + k] * x[k][j];
        }
        for (size_t j = 0; j < columns; ++j) x[i][j] = row[j] / pivot;
      });
    };
    for (size_t j = 0; j < count; ++j) x[first + j][j] = 1;
    for (size_t i = first; i < n; ++i) eliminate(i, first, i, 1);
    for (size_t i = n; i-- > 0;) {
      eliminate(i, i + 1, n, factors_[(i * n) + i]);
      std::copy_n(x[i].begin(), count, &inverse_[(i * n) + first]);
    }
  });
}

template <class F>
Sensitivity::Vector Sensitivity::through(const Vector& matrix, const Vector& v, const F& f) const {
  Vector result(n_);
  for (size_t i = 0; i < n_; ++i) {
    for (size_t j = 0; j < n_; ++j) result[i] += f(matrix[(i * n_) + j] * v[j]);
  }
  return result;
}

template <class F>
Sensitivity::Vector Sensitivity::through_factors(const Vector& v, const F& f) const {
  Vector upper(n_);
  Vector result(n_);
  for (size_t i = 0; i < n_; ++i) {
    for (size_t j = i; j < n_; ++j) upper[i] += f(factors_[(i * n_) + j] * v[j]);
    result[i] = upper[i];
    for (size_t k = 0; k < i; ++k) result[i] += f(factors_[(i * n_) + k]) * upper[k];
  }
  return result;
}

// The computed x solves (A + E) x = b with |E| <= 3 n u |L| |U| (Higham, theorem 9.4), so its error is
// A^-1 E x. An entry of E is the sum of about n / 2 roundings, of values no larger than the terms of L U.
std::vector<Sensitivity::Errors> Sensitivity::errors(Format working, Vector x) const {
  const auto size = [](double value) { return magnitude(value); };
  const auto square = [](double value) { return value * value; };
  const auto n = static_cast<double>(n_);
  const double u = working.unit_roundoff();
  Vector truth = std::move(x);
  std::ranges::transform(truth, truth.begin(), size);
  const double largest = std::ranges::max(truth);

  Vector residual = through_factors(truth, square);
  const Vector own = through(rows_, truth, square);
  for (size_t i = 0; i < n_; ++i) residual[i] = u * std::sqrt((n + 4) / 6 * (residual[i] + own[i]));
  const Vector variance = through(inverse_, residual, square);

  const double gamma = 3 * n * u / (1 - (3 * n * u));
  const Vector first_order = through(inverse_, through_factors(truth, size), size);
  const Vector growth = through(inverse_, through_factors(Vector(n_, 1), size), size);
  const double contraction = gamma * std::ranges::max(growth);
  const double farthest = gamma * std::ranges::max(first_order) / (1 - contraction);
  std::vector<Errors> found(n_);
  // A solver is accurate relative to the largest component, whatever the structure of A.
  for (size_t i = 0; i < n_; ++i) {
    const double typical = std::sqrt(variance[i]) + (u * largest / 2);
    const double bound = (gamma * (first_order[i] + (growth[i] * farthest))) + (n * u * largest);
    // The theorem leaves out underflow, which costs each of about n steps one subnormal of x.
    const double underflow = n * working.min_subnormal();
    found[i] = {typical + underflow, contraction < 0.5 ? bound + underflow : infinity()};
  }
  return found;
}

}  // namespace ulplab::judge
