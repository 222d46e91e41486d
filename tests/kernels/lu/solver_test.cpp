#include "kernels/lu/solver.hpp"

#include <cmath>

#include "experiments/lu/factors.hpp"
#include "experiments/lu/generate.hpp"
#include "experiments/lu/system.hpp"
#include "kernels/lu/compose.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"
#include "tests/support/support.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::lu {
namespace {

System generated(std::string_view name, Format format, size_t n) {
  // Small integers make ties and exact zeros at every step.
  constexpr MatrixGenerator ties{"ties", true, [](const MatrixSpec& spec, size_t i, size_t j) {
                                   return static_cast<double>(random_bits(spec.key, (i * spec.n) + j) % 3) -
                                          1;
                                 }};
  const MatrixGenerator& generator =
      name == "ties" ? ties : choose_from("generator", name, matrix_generators);
  return complete_system(generate(generator, {format, n, n}), n, {}, std::nullopt);
}

// The unblocked loop, with each search written from its definition.
class Textbook {
 public:
  Textbook(const Array& matrix, size_t n, Pivoting pivoting) : format_(matrix.format()), a_(n) {
    for (size_t i = 0; i < n * n; ++i) a_[i / n].push_back(matrix[i]);
    std::vector<size_t> names(n);
    std::iota(names.begin(), names.end(), 0);
    std::vector<size_t> chosen;
    for (size_t k = 0; k < n; ++k) {
      auto [p, q] = pivot(k, pivoting);
      if (pivoting == Pivoting::tournament) {
        if (k % 64 == 0) chosen = tournament(k);
        for (size_t& row : k % 64 == 0 ? std::span(chosen) : std::span<size_t>()) row = names[row];
        p = std::ranges::find(names, chosen[k % 64]) - names.begin();
      }
      std::swap(names[k], names[p]);
      std::swap(a_[k], a_[p]);
      for (auto& row : a_) std::swap(row[k], row[q]);
      row_swaps.push_back(p);
      column_swaps.push_back(q);
      for (size_t i = k + 1; i < n; ++i) eliminate(a_[i], a_[k], k, n);
    }
  }

  [[nodiscard]] u64 hash() const {
    std::vector<double> flat;
    for (const auto& row : a_) flat.insert(flat.end(), row.begin(), row.end());
    return Array::of(format_, flat).hash();
  }

  std::vector<u32> row_swaps, column_swaps;

 private:
  using Line = std::vector<double>;

  void eliminate(Line& row, const Line& above, size_t k, size_t end) const {
    row[k] = round_to(format_, row[k] / above[k]).value;
    double* const r = row.data();
    const double* const u = above.data();
    const bool wide = format_ == f64;
    for (size_t j = k + 1; j < end; ++j)
      r[j] = wide ? fma(-r[k], u[j], r[j])
                  : fmaf(static_cast<float>(-r[k]), static_cast<float>(u[j]), static_cast<float>(r[j]));
  }

  [[nodiscard]] std::pair<size_t, size_t> pivot(size_t k, Pivoting pivoting) const {
    std::pair at(k, k);
    const auto visit = [&](size_t i, size_t j) {
      if (std::abs(a_[i][j]) > std::abs(a_[at.first][at.second])) at = {i, j};
    };
    for (size_t i = k; i < a_.size() && pivoting == Pivoting::complete; ++i) {
      for (size_t j = k; j < a_.size(); ++j) visit(i, j);
    }
    for (auto before = std::pair(a_.size(), k); at != before && pivoting != Pivoting::none;) {
      before = at;
      for (size_t i = k; i < a_.size(); ++i) visit(i, at.second);
      for (size_t j = k; j < a_.size() && pivoting == Pivoting::rook; ++j) visit(at.first, j);
    }
    return at;
  }

  [[nodiscard]] std::vector<size_t> play(size_t first, std::vector<size_t> rows) const {
    std::vector<Line> copy(rows.size());
    std::ranges::transform(rows, copy.begin(), [&](size_t i) { return a_[i]; });
    const size_t steps = std::min<size_t>(64, rows.size());
    for (size_t k = 0; k < steps; ++k) {
      size_t p = k;
      for (size_t i = k; i < rows.size(); ++i)
        p = std::abs(copy[i][first + k]) > std::abs(copy[p][first + k]) ? i : p;
      std::swap(copy[k], copy[p]);
      std::swap(rows[k], rows[p]);
      for (size_t i = k + 1; i < rows.size() && copy[k][first + k] != 0; ++i)
        eliminate(copy[i], copy[k], first + k, first + steps);
    }
    rows.resize(steps);
    return rows;
  }

  [[nodiscard]] std::vector<size_t> tournament(size_t first) const {
    std::vector<size_t> rows(a_.size() - first);
    std::iota(rows.begin(), rows.end(), first);
    for (bool last = false; !last;) {
      last = rows.size() <= 128;
      std::vector<size_t> next;
      for (size_t i = 0; i < rows.size(); i += 128) {
        const auto group = std::span(rows).subspan(i, std::min<size_t>(128, rows.size() - i));
        std::ranges::copy(play(first, {group.begin(), group.end()}), std::back_inserter(next));
      }
      rows = next;
    }
    return rows;
  }

  Format format_;
  std::vector<Line> a_;
};

Array factored(const Task& task) {
  return task.strategy.butterfly ? butterflied(*task.a, task.b->size(), task.key)
                                 : task.a->in(task.a->format());
}

// The largest share of its bound that an entry of |PAQ - LU| <= gamma_n |L||U| uses (Higham, theorem 9.3).
double share_of_bound(const Array& a, const Solved& solved) {
  const size_t n = solved.row_swaps.size();
  const std::vector<double> f = values_of(solved.factors);
  const auto rows = order_after(solved.row_swaps);
  const auto columns = order_after(solved.column_swaps);
  const double nu = static_cast<double>(n) * a.format().unit_roundoff();
  double worst = 0;
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) {
      ExactSum difference;
      difference.add(a[(rows[i] * n) + columns[j]]);
      double sizes = 0;
      for (size_t k = 0; k <= std::min(i, j); ++k) {
        const double l = k == i ? 1 : f[(i * n) + k];
        difference.add_product(-l, f[(k * n) + j]);
        sizes += std::abs(l * f[(k * n) + j]);
      }
      if (const double error = std::abs(difference.rounded(f64)); error != 0)
        worst = std::max(worst, error / (nu / (1 - nu) * sizes));
    }
  }
  return worst;
}

class LuStrategy : public testing::TestWithParam<size_t> {};

TEST_P(LuStrategy, GivesTheBitsOfTheTextbookLoop) {
  const Strategy& strategy = strategies[GetParam()];
  const char* const tied = strategy.name == "none" ? "dominant" : "ties";
  for (const auto& [name, format, n] : std::vector<std::tuple<const char*, Format, size_t>>{
           {"random", f32, 1},
           {"random", f64, 2},
           {"random", f32, 64},
           {"random", f64, 65},
           {"wilkinson", f64, 70},
           {tied, f32, 131},
           {"random", f64, 133},
           {tied, f32, strategy.name == "tournament" ? 270 : 7}}) {
    const System system = generated(name, format, n);
    const Task task{&system.a, &system.b, strategy, 0, 5};
    const Solved solved = host_solve(task);
    const Textbook textbook(factored(task), n, strategy.pivoting);
    ASSERT_FALSE(course_of(solved).step) << name << " " << n;
    EXPECT_EQ(solved.row_swaps, textbook.row_swaps) << name << " " << n;
    EXPECT_EQ(solved.column_swaps, textbook.column_swaps) << name << " " << n;
    EXPECT_EQ(solved.factors.hash(), textbook.hash()) << name << " " << n;
  }
}

void expect_proven_bound(const Strategy& strategy, const std::function<Solved(const Task&)>& solve) {
  for (const Format format : {f32, f64}) {
    for (const auto& [name, n] :
         {std::pair("random", 140), {"hilbert", 6}, {"tiny-pivot", 20}, {"foster", 50}, {"wilkinson", 70}}) {
      const System system = generated(name, format, n);
      const Task task{&system.a, &system.b, strategy};
      Solved solved = solve(task);
      ASSERT_FALSE(course_of(solved).step) << name;
      EXPECT_LE(share_of_bound(factored(task), solved), 1) << strategy.name << " " << name;
      solved.factors.set(0, round_to(format, solved.factors[0] * 1.001).value);
      EXPECT_GT(share_of_bound(factored(task), solved), 1) << strategy.name << " " << name;
    }
  }
}

TEST_P(LuStrategy, KeepsTheProvenBoundWhichAWrongFactorBreaks) {
  expect_proven_bound(strategies[GetParam()], host_solve);
}

std::string strategy_name(const testing::TestParamInfo<size_t>& info) {
  return std::string(strategies[info.param].name);
}

INSTANTIATE_TEST_SUITE_P(Each, LuStrategy, testing::Range<size_t>(0, 6), strategy_name);

TEST(Tournament, ChoosesOtherPivotsThanPartialOnceThereAreTwoMatches) {
  const auto swaps = [](size_t n, const char* name) {
    const System system = generated("random", f32, n);
    return host_solve({&system.a, &system.b, choose_from("strategy", name, strategies)}).row_swaps;
  };
  EXPECT_EQ(swaps(128, "tournament"), swaps(128, "partial"));
  EXPECT_NE(swaps(256, "tournament"), swaps(256, "partial"));
}

TEST(Butterfly, IsOrthogonalAndMendsEveryPermutationMatrix) {
  for (size_t n = 1; n < 40; ++n) {
    std::vector<double> entries(n * n);
    for (size_t i = 0; i < n; ++i) entries[(i * n) + (((2 * n) - 1 - i + (n % 3)) % n)] = 1;
    const System system = complete_system(Array::of(f64, entries), n, {}, std::nullopt);
    const Array mixed = butterflied(system.a, n, n);
    for (size_t i = 0; i < n * n; ++i) {
      double dot = 0;
      for (size_t k = 0; k < n; ++k) dot += mixed[(i / n * n) + k] * mixed[(i % n * n) + k];
      ASSERT_NEAR(dot, i / n == i % n ? 1 : 0, 1e-14);
    }
    const Solved solved = host_solve({&system.a, &system.b, strategies[5], 0, n});
    EXPECT_THAT(values_of(solved.iterates[0]), testing::Each(testing::DoubleNear(1, 1e-8))) << n;
  }
}

class GpuLu : public GpuTestWith<size_t> {};

TEST_P(GpuLu, KeepsTheProvenBound) {
  expect_proven_bound(strategies[GetParam()],
                      [&](const Task& task) { return gpu_solve(task, on_gpu.device.gpu.value_or(Gpu{})); });
}

class GpuLuOwn : public GpuLu {};

TEST_P(GpuLuOwn, GivesTheHostsBits) {
  std::vector<std::pair<const char*, size_t>> cases{
      {"wilkinson", 200}, {"zero-pivot", 70}, {"ties", 5}, {"ties", 600}, {"hilbert", 300}};
  for (const size_t n : {1, 2, 63, 64, 65, 127, 128, 129, 193, 257, 1000}) cases.emplace_back("random", n);
  // More than a warp's worth of blocks in one match.
  if (strategies[GetParam()].name == "partial" || strategies[GetParam()].name == "tournament")
    cases.emplace_back("random", 4300);
  for (const Format format : {f32, f64}) {
    for (const auto& [name, n] : cases) {
      SCOPED_TRACE(fmt::format("{} {} {}", name, n, name_of(format)));
      const System system = generated(name, format, n);
      const Task task{&system.a, &system.b, strategies[GetParam()], 2, 7};
      const Solved host = host_solve(task);
      const Solved device = gpu_solve(task, on_gpu.device.gpu.value_or(Gpu{}));
      const auto told = [](const Course& c) {
        return std::tuple(c.status, c.step, c.largest_in_u, c.smallest_pivot, c.row_swaps, c.column_swaps);
      };
      ASSERT_EQ(told(course_of(device)), told(course_of(host)));
      if (course_of(host).step) continue;
      EXPECT_EQ(device.row_swaps, host.row_swaps);
      EXPECT_EQ(device.column_swaps, host.column_swaps);
      EXPECT_EQ(device.factors.hash(), host.factors.hash());
      for (size_t step = 0; step < 3 && is_finite(host.iterates[step][0]); ++step)
        EXPECT_EQ(device.iterates[step].hash(), host.iterates[step].hash()) << step;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(GpuEach, GpuLu, testing::Range<size_t>(0, 7), strategy_name);
INSTANTIATE_TEST_SUITE_P(GpuEach, GpuLuOwn, testing::Range<size_t>(0, 6), strategy_name);

}  // namespace
}  // namespace ulplab::lu
