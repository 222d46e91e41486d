#include "experiments/lu/factors.hpp"

#include <cmath>

#include "lab/failure.hpp"
#include "lab/number_text.hpp"

namespace ulplab::lu {
namespace {

// An entry that overflows stays infinite or NaN, and shows at the step that finishes it.
double size_of(double entry) { return is_nan(entry) ? infinity() : magnitude(entry); }

Json matrix_json(const Array& a, size_t n) {
  Json rows = Json::array();
  for (size_t i = 0; i < n * n; ++i) rows[i / n].push_back(hex_text(a[i]));
  return rows;
}

}  // namespace

Course course_of(const Solved& solved) {
  const size_t n = solved.row_swaps.size();
  std::vector<double> in_u(n);  // The peaks of the row of U and the column of L that each step finishes.
  std::vector<double> in_l(n);
  solved.factors.visit([&](auto entries) {
    for (size_t i = 0; i < n; ++i) {
      for (size_t j = 0; j < i; ++j) in_l[j] = std::max(in_l[j], size_of(widened(entries[(i * n) + j])));
      for (size_t j = i; j < n; ++j) in_u[i] = std::max(in_u[i], size_of(widened(entries[(i * n) + j])));
    }
  });
  Course course;
  for (size_t k = 0; k < n && !course.step; ++k) {
    const double pivot = size_of(solved.factors[k * (n + 1)]);
    course.largest_in_u = std::max(course.largest_in_u, in_u[k]);
    if (k == 0 || pivot < course.smallest_pivot) {
      course.smallest_pivot = pivot;
      course.smallest_pivot_step = k + 1;
    }
    course.row_swaps += static_cast<u64>(solved.row_swaps[k] != k);
    course.column_swaps += static_cast<u64>(solved.column_swaps[k] != k);
    if (pivot != 0 && is_finite(pivot) && k + 1 < n) course.multiplier.merge({in_l[k], k + 1});
    if (pivot == 0 || !is_finite(in_u[k]) || !is_finite(in_l[k])) {
      course.status = pivot == 0 ? Status::zero_pivot : Status::overflow;
      course.step = k + 1;
    }
  }
  return course;
}

Json trace_of(const Array& a, const Solved& solved, const Course& course) {
  const size_t n = solved.row_swaps.size();
  Array state = a.in(a.format());
  Json steps = Json::array();
  const auto replay = [&]<class T>(std::span<T> m) {
    for (size_t k = 0; k < course.step.value_or(n); ++k) {
      const size_t p = solved.row_swaps[k];
      const size_t q = solved.column_swaps[k];
      for (size_t j = 0; j < n; ++j) std::swap(m[(k * n) + j], m[(p * n) + j]);
      for (size_t i = 0; i < n; ++i) std::swap(m[(i * n) + k], m[(i * n) + q]);
      const T pivot = m[k * (n + 1)];
      for (size_t i = k + 1; i < n && pivot != 0; ++i) {
        const T multiplier = m[(i * n) + k] /= pivot;
        for (size_t j = k + 1; j < n; ++j)
          m[(i * n) + j] = std::fma(-multiplier, m[(k * n) + j], m[(i * n) + j]);
      }
      steps.push_back(
          {{"row", p + 1}, {"column", q + 1}, {"pivot", hex_text(pivot)}, {"matrix", matrix_json(state, n)}});
    }
  };
  if (a.format() == f64) replay(state.values<double>());
  if (a.format() == f32) replay(state.values<float>());
  if (!course.step && state.hash() != solved.factors.hash())
    throw MachineError("the factors differ from those of the textbook's loop, so there is no trace to show");
  return {{"start", matrix_json(a, n)}, {"steps", steps}};
}

}  // namespace ulplab::lu
