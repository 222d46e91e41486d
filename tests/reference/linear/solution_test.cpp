#include "reference/linear/solution.hpp"

#include "experiments/lu/generate.hpp"
#include "experiments/lu/system.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"
#include "reference/linear/modular.hpp"
#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab::reference {
namespace {

struct RationalSolve {
  size_t rank = 0;
  std::vector<rational::Rational> x;
};

RationalSolve solve_rationally(const Array& a, const Array& b) {
  const size_t n = b.size();
  std::vector<std::vector<rational::Rational>> m(n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= n; ++j) m[i].push_back(rational::of(j < n ? a[(i * n) + j] : b[i]));
  }
  RationalSolve result;
  for (size_t k = 0; k < n; ++k) {
    size_t p = result.rank;
    while (p < n && m[p][k] == 0) ++p;
    if (p == n) continue;
    const size_t r = result.rank++;
    std::swap(m[r], m[p]);
    for (size_t i = 0; i < n; ++i) {
      const rational::Rational factor = m[i][k] / m[r][k];
      for (size_t j = k; i != r && factor != 0 && j <= n; ++j) m[i][j] -= factor * m[r][j];
    }
  }
  for (size_t i = 0; i < n && result.rank == n; ++i) result.x.push_back(m[i][n] / m[i][i]);
  return result;
}

// Returns the bits of the elimination that it took.
int expect_rational_solution(const Array& a, const Array& b) {
  const Format format = a.format();
  const RationalSolve exact = solve_rationally(a, b);
  const Solution solution(a, b, 1);
  EXPECT_EQ(solution.facts().rank, exact.rank);
  for (size_t i = 0; i < exact.x.size() && solution.facts().rank == exact.rank; ++i) {
    const double rounded = rational::rounded(format, exact.x[i]);
    for (const double got : {rounded, 1.0, 0.0}) {
      const auto [decision, upper, undecided] = solution.decide(i, got, format, Depth::figures);
      EXPECT_EQ(decision.rounded, rounded) << i;
      EXPECT_FALSE(undecided);
      if (!is_finite(rounded)) continue;
      const rational::Rational error = rational::ulp_error(format, got, exact.x[i]);
      if (error > rational::two_to(1000) || (error > 0 && error < rational::two_to(-1000))) continue;
      EXPECT_NEAR(decision.outcome.ulp, rational::rounded(f64, error), 1e-15 * decision.outcome.ulp) << i;
      EXPECT_EQ(upper, decision.outcome.ulp);
    }
  }
  return solution.facts().bits;
}

TEST(TrueSolution, EqualsARationalSolveOnSeededSystems) {
  for (u64 key = 0; key < 120; ++key) {
    SCOPED_TRACE(key);
    const size_t n = 1 + (key % 5);
    const Format format = key % 2 == 0 ? f32 : f64;
    // Small integers give singular systems, zeros and exact components; scales give bad scaling.
    std::vector<double> values;
    for (u64 i = 0; i < n * (n + 1); ++i) {
      const double whole = static_cast<double>(random_bits(key, i) % 4) - 1;
      const double scale = power_of_two(static_cast<int>(random_bits(~key, i) % 120) - 60);
      values.push_back(std::array{whole, whole * scale, random_fraction(key, i) - 0.5}[key % 3]);
    }
    expect_rational_solution(Array::of(format, std::span(values).first(n * n)),
                             Array::of(format, std::span(values).last(n)));
  }
}

TEST(TrueSolution, SettlesZerosValuesAndTiesBesideComponentsThatNeverEnd) {
  // x = (1/3, 0, 1, 1 + 2^-24, 1 - 2^-300 / 3): the fourth is a tie in f32, and the last hugs a power of two.
  for (const Format format : {f32, f64}) {
    const double tiny = format == f64 ? 0x1p-300 : 0x1p-140;
    const std::vector<double> a{3, 0, 0, 0, 0,    3, 7, 0, 0, 0, 6, 5, 1, 0, 0, -3 * 0x1p-24,
                                0, 0, 1, 0, tiny, 0, 0, 0, 1};
    expect_rational_solution(Array::of(format, a), Array::of(format, std::vector<double>{1, 1, 3, 1, 1}));
  }
}

TEST(TrueSolution, GoesToHigherPrecisionWhereDoublesCannotConverge) {
  // Unit triangular factors with large entries: the determinant is 1, and the inverse is vast.
  for (const auto& [n, least_bits] : {std::pair<size_t, int>(3, 100), {9, 400}, {16, 2000}}) {
    std::vector<double> a(n * n);
    const auto factor = [](size_t i, size_t j, u64 key) {
      return i == j ? 1 : static_cast<double>(random_bits(key, (i * 50) + j) >> 41);
    };
    for (size_t e = 0; e < n * n; ++e) {
      for (size_t k = 0; k <= std::min(e / n, e % n); ++k) a[e] += factor(e / n, k, 1) * factor(k, e % n, 2);
    }
    // With b = A times ones, nothing in b itself shows the small singular values.
    const lu::System system = lu::complete_system(Array::of(f64, a), n, {}, std::nullopt);
    EXPECT_GE(expect_rational_solution(system.a, system.b), least_bits);
  }
}

TEST(TrueSolution, SurvivesTheWholeRangeOfADouble) {
  expect_rational_solution(Array::of(f64, std::vector{1e300, 1e-300, 5e-324, 3e-310}),
                           Array::of(f64, std::vector{1e-300, 1e-5}));
  expect_rational_solution(Array::of(f64, std::vector{1e-300, 1e308, 0.0, 3e-300}),
                           Array::of(f64, std::vector{1.0, 1.0}));
}

TEST(TrueSolution, SaysWhatItCannotTellOfAComponentVeryNearATie) {
  // x[0] = 1 + 2^-24 + 2^(-140 (n - 2)) / 3, and no component of the chain is a finite binary fraction.
  constexpr size_t n = 400;
  std::vector<double> a(n * n);
  std::vector<double> b(n);
  for (size_t i = 0; i < n; ++i) a[i * (n + 1)] = i + 1 < n ? 1 : 3;
  for (size_t i = 2; i < n; ++i) a[((i == 2 ? 0 : i - 1) * n) + i] = -0x1p-140;
  a[1] = -0x1p-24;
  b[0] = b[1] = b[n - 1] = 1;
  const Solution solution(Array::of(f32, a), Array::of(f32, b), 1);
  EXPECT_TRUE(solution.decide(0, 1, f32, Depth::figures).undecided);
  EXPECT_FALSE(solution.decide(1, 1, f32, Depth::figures).undecided);
  EXPECT_FALSE(solution.decide(2, 0, f32, Depth::figures).decision.exact);
}

TEST(ModularRank, IsExactAcrossBlocksAndSaysHowSureItIs) {
  constexpr size_t n = 100;
  for (const size_t rank : {0, 1, 31, 32, 33, 64, 99, 100}) {
    // A product of n by rank and rank by n, whose first rows and columns repeat.
    std::vector<double> a(n * n);
    const auto factor = [&](size_t i, size_t k, u64 key) {
      return static_cast<double>(random_bits(key, ((rank < 90 ? std::max<size_t>(i, 9) : i) * n) + k) % 1000);
    };
    for (size_t e = 0; e < n * n; ++e) {
      for (size_t k = 0; k < rank; ++k) a[e] += factor(e / n, k, 1) * factor(e % n, k, 2);
    }
    const ModularSolution found =
        solve_modulo_primes(Array::of(f64, a), Array::of(f64, std::vector<double>(n, 1)), rank, no_progress);
    EXPECT_EQ(found.rank, rank);
    EXPECT_EQ(found.doubt == 0, rank == 0 || rank == n);
    EXPECT_LT(found.doubt, 1e-40);
  }
}

TEST(ModularRank, TriesAnotherPrimeWhenOneDividesTheDeterminant) {
  const u64 prime = Field(random_bits(7, 0)).prime();
  const Array a = Array::of(f64, std::vector{static_cast<double>(prime >> 30), -1.0,
                                             static_cast<double>(prime % (1 << 30)), 0x1p30});
  const ModularSolution found = solve_modulo_primes(a, Array::of(f64, std::vector{1.0, 1.0}), 7, no_progress);
  EXPECT_EQ(found.primes, 2);
  EXPECT_EQ(found.rank, 2);
}

}  // namespace
}  // namespace ulplab::reference
