#include "experiments/lu/generate.hpp"

#include "kernels/lu/solver.hpp"
#include "lab/numeric/elementary.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"

namespace ulplab::lu {
namespace {

double uniform(const MatrixSpec& spec, size_t i, size_t j) {
  return (2 * random_fraction(spec.key, (i * spec.n) + j)) - 1;
}

// From 1 down to 1 / condition, in geometric steps.
double singular_values(const MatrixSpec& spec, size_t i, size_t j) {
  if (i != j || i == 0) return i == j ? 1 : 0;
  return two_to_the(-logarithm(spec.condition) / std::numbers::ln2 * static_cast<double>(i) /
                    static_cast<double>(spec.n - 1));
}

// Rounding this again to f32 is harmless, because 53 >= 2 * 24 + 2.
double hilbert(const MatrixSpec& /*spec*/, size_t i, size_t j) { return 1 / static_cast<double>(i + j + 1); }

// Strictly dominant by rows and by columns, so the growth without pivoting is at most 2.
double dominant(const MatrixSpec& spec, size_t i, size_t j) {
  return i == j ? static_cast<double>(spec.n) : uniform(spec, i, j);
}

double zero_pivot(const MatrixSpec& spec, size_t i, size_t j) { return i + j == 0 ? 0 : uniform(spec, i, j); }

// Small enough to cost nearly every digit, and large enough that not every digit is lost.
double tiny_pivot(const MatrixSpec& spec, size_t i, size_t j) {
  return i + j == 0 ? 16 * spec.format.unit_roundoff() : uniform(spec, i, j);
}

// Partial pivoting swaps nothing, and each step doubles the last column.
double wilkinson(const MatrixSpec& spec, size_t i, size_t j) {
  if (i == j || j + 1 == spec.n) return 1;
  return i > j ? -1 : 0;
}

// The trapezoid rule for a Volterra equation (Foster, 1994), with kh = 2/3 and C = 1. The diagonal, 1 - kh/2,
// then ties with the -kh below it, and the last column doubles as in Wilkinson's.
double foster(const MatrixSpec& spec, size_t i, size_t j) {
  if (i + j == 0) return 1;
  if (j + 1 == spec.n) return i == j ? -1.0 / 3 : -1;
  if (i <= j) return i == j ? 2.0 / 3 : 0;
  return j == 0 ? -1.0 / 3 : -2.0 / 3;
}

}  // namespace

const std::array<MatrixGenerator, 8> matrix_generators{{{"random", true, uniform},
                                                        {"conditioned", true, singular_values, true},
                                                        {"hilbert", false, hilbert},
                                                        {"dominant", true, dominant},
                                                        {"zero-pivot", true, zero_pivot},
                                                        {"tiny-pivot", true, tiny_pivot},
                                                        {"wilkinson", false, wilkinson},
                                                        {"foster", false, foster}}};

Array generate(const MatrixGenerator& generator, const MatrixSpec& spec) {
  const size_t n = spec.n;
  Array a(f64, n * n);
  parallel_for(n, 64, [&](size_t i) {
    for (size_t j = 0; j < n; ++j) a.values<double>()[(i * n) + j] = generator.entry(spec, i, j);
  });
  // One butterfly leaves traces of its structure.
  for (u64 pass = 0; generator.conditioned && pass < 2; ++pass)
    a = butterflied(a, n, random_bits(spec.key, pass));
  return a.in(spec.format);
}

}  // namespace ulplab::lu
