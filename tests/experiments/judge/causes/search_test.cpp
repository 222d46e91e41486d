// The kernels here are plain loops, which share nothing with the search.
#include <cmath>
#include <numeric>

#include "lab/numeric/grid.hpp"
#include "tests/support/judged.hpp"

namespace ulplab::judge {
namespace {

using testing::StartsWith;
using Values = std::vector<double>;

constexpr Grid brain{bf16};

struct Norm {
  static constexpr u64 rows = 32;
  static constexpr u64 n = 256;

  double size = 1;
  double eps = 1e-5;
  double factor = 1;
  double offset = 0;
  double divisor = n;
  std::function<double(Values)> total = [](const Values& terms) {
    return std::reduce(terms.begin(), terms.end());
  };
  Format format = bf16;
  u64 key = 1;

  [[nodiscard]] Json judged_as(const char* like = "eager") const {
    const Values x = normal_values(rows * n, key, format, size);
    const Values w = spread_values(n, 2, 1, 0.25, format);
    Values got;
    for (u64 row = 0; row < rows; ++row) {
      Values squares;
      for (u64 j = 0; j < n; ++j) squares.push_back(x[(row * n) + j] * x[(row * n) + j]);
      const double root = std::sqrt((total(squares) / divisor) + eps);
      for (u64 j = 0; j < n; ++j) got.push_back(factor * x[(row * n) + j] / root * (w[j] + offset));
    }
    return judged({"rmsnorm",
                   {input_of(x, {rows, n}, format), input_of(w, {n}, format)},
                   {input_of(got, {rows, n}, format)},
                   {{"like", like}}});
  }
};

// Causal, with its weights rounded as on a tensor core.
struct Attend {
  static constexpr u64 n = 96;
  static constexpr u64 d = 32;

  double scale = 1 / std::sqrt(32.0);
  u64 ahead = 0;
  bool by_remainder = false;

  [[nodiscard]] Json row() const {
    const Values q = normal_values(4 * n * d, 1, bf16);
    const Values k = normal_values(2 * n * d, 2, bf16);
    const Values v = normal_values(2 * n * d, 3, bf16);
    Values got(q.size());
    for (u64 query = 0; query < 4 * n; ++query) {
      const u64 first = (by_remainder ? query / n % 2 : query / n / 2) * n;
      double sum = 0;
      for (u64 key = first; key < first + std::min(n, (query % n) + 1 + ahead); ++key) {
        const double weight =
            std::exp(scale * std::inner_product(&q[query * d], &q[query * d] + d, &k[key * d], 0.0));
        sum += weight;
        for (u64 j = 0; j < d; ++j) got[(query * d) + j] += brain(weight) * v[(key * d) + j];
      }
      for (u64 j = 0; j < d; ++j) got[(query * d) + j] /= sum;
    }
    return judged({"attention",
                   {input_of(q, {4, n, d}, bf16), input_of(k, {2, n, d}, bf16), input_of(v, {2, n, d}, bf16)},
                   {input_of(got, {4, n, d}, bf16)},
                   {{"causal", true}}});
  }
};

Json mapped(const std::string& formula, const Values& x, const std::function<double(double)>& kernel,
            Format format = bf16, const Json& more = Json::object()) {
  Values got(x.size());
  std::ranges::transform(x, got.begin(), kernel);
  Options options{"formula", {input_of(x, {}, format)}, {input_of(got, {}, format)}, {{"ref", formula}}};
  options.labels = {"x"};
  options.choices.update(more);
  return judged(options);
}

// Of a 64 by 100 matrix and a 100 by 48 one, once `spoil` has had the results.
Json product(const std::function<void(Values&)>& spoil, u64 terms = 100, Grid factors = {}) {
  const Values a = normal_values(6400, 1, f32);
  const Values b = normal_values(4800, 2, f32);
  Values got(64UL * 48);
  for (u64 i = 0; i < got.size(); ++i) {
    for (u64 k = 0; k < terms; ++k)
      got[i] += factors(a[(i / 48 * 100) + k]) * factors(b[(k * 48) + (i % 48)]);
  }
  spoil(got);
  return judged({"matmul", {input_of(a, {64, 100}), input_of(b, {100, 48})}, {input_of(got, {64, 48})}});
}

void expect_cause(const Json& row, const std::string& start) {
  EXPECT_EQ(row["verdict"], "fail") << start;
  EXPECT_THAT(causes_in(row), StartsWith(start));
}

double value_in(const Json& row) { return figure_value(row["details"]["causes"].at(0).at("value")); }

}  // namespace

TEST(Causes, OfANorm) {
  expect_cause(Norm{.factor = 1.015}.judged_as(), "factor: as if the result were multiplied by 1.015\n");
  expect_cause(Norm{.size = 0.03, .eps = 1e-6}.judged_as(), "constant: as if the 1e-05 were 1e-06\n");
  expect_cause(Norm{.offset = 1}.judged_as(), "constant: as if 1 were added to WEIGHT\n");
  expect_cause(Norm{.divisor = 255}.judged_as("fused"),
               "convention: as if the 256 were 255, which is n - 1 for n\n");
}

TEST(Causes, OfANarrowAccumulatorInAnyOrder) {
  const auto serial = [](const Values& terms) {
    return std::accumulate(terms.begin(), terms.end(), 0.0,
                           [](double sum, double term) { return brain(sum + term); });
  };
  const auto tree = [](Values terms) {
    for (size_t step = 1; step < terms.size(); step *= 2) {
      for (size_t i = 0; i < terms.size(); i += 2 * step) terms[i] = brain(terms[i] + terms[i + step]);
    }
    return terms[0];
  };
  for (const Norm& norm : {Norm{.total = serial}, Norm{.total = tree}}) {
    const Json row = norm.judged_as("fused");
    EXPECT_EQ(row["verdict"], "fail");
    EXPECT_EQ(row["details"]["causes"].at(0)["kind"], "accumulator");
    EXPECT_EQ(row["details"]["causes"][0]["format"], "bf16");
  }
}

TEST(Causes, AFaultThatEachElementsLimitAdmitsFailsAtEveryGrade) {
  for (const char* like : {"eager", "fused"}) {
    const Json row = Norm{.size = 0.03, .eps = 1e-6}.judged_as(like);
    EXPECT_EQ(row["verdict"], "fail");
    EXPECT_EQ(row["details"]["grade"], "eager");
    EXPECT_EQ(value_in(row), 1e-6);
  }
  const Json row = Norm{.size = 0.03, .eps = 1e-6}.judged_as();
  EXPECT_EQ(row["details"]["beyond"], 0);
  EXPECT_EQ(row["details"]["diagnosis"], "poor");
  EXPECT_GT(figure_value(row["details"]["systematic"]["spreads"]), 8);
}

TEST(Causes, OfAttention) {
  const Json right = Attend().row();
  EXPECT_EQ(right["verdict"], "pass");
  EXPECT_GT(right["details"]["screened"]["changes"], 5);
  for (const double factor : {1.005, 1.02}) {
    const Json row = Attend{.scale = Attend().scale * factor}.row();
    expect_cause(row, "constant: as if the 0.1768 were");
    EXPECT_NEAR(value_in(row) / Attend().scale, factor, 5e-4);
  }
  expect_cause(Attend{.ahead = 1}.row(), "convention: as if the mask were off by one, a column to the right");
  expect_cause(Attend{.by_remainder = true}.row(),
               "convention: as if the shared heads were grouped the other way");
}

TEST(Causes, AConstantThatTheGradeLetsAKernelRoundIsNoFault) {
  EXPECT_EQ(Attend{.scale = brain(Attend().scale)}.row()["verdict"], "pass");
  const Values x = normal_values(20000, 1, bf16);
  const auto kernel = [](double v) { return brain(v * brain(0.1)) + v; };
  EXPECT_EQ(mapped("x * 0.1 + x", x, kernel)["verdict"], "pass");
  expect_cause(mapped("x * 0.1", x, [](double v) { return v * brain(0.1); }, bf16, {{"like", "fused"}}),
               "rounding: as if the 0.1 were rounded to bf16\n");
}

TEST(Causes, OfElementwiseKernels) {
  const Values x = normal_values(20000, 1, bf16, 1.5);
  expect_cause(mapped("x * x * x + x", x, [](double v) { return Grid{bf16, true}((v * v * v) + v); }),
               "rounding: as if the result were truncated, toward zero, to bf16\n");
  const auto tanh_gelu = [](double v) {
    return v / 2 * (1 + std::tanh(0.7978845608 * (v + (0.044715 * v * v * v))));
  };
  // In the second, the reference's own roundings are far larger than the difference.
  for (const char* formula : {"gelu(x)", "0.5 * x * (1 + erf(x / sqrt(2)))"})
    expect_cause(mapped(formula, x, tanh_gelu),
                 "convention: as if the GELU were the approximation with tanh");
  expect_cause(mapped("exp(x)", x, [](double v) { return std::exp(std::min(v, 3.0)); }),
               "convention: as if x were clamped above at 3\n");
  expect_cause(mapped(
                   "1 / (x * x)", spread_values(4000, 1, 256, 100, f16),
                   [](double v) { return 1 / Grid{f16}(v * v); }, f16),
               "overflow: as if x * x overflowed in f16\n");
}

TEST(Causes, ASuspectIsNamedOnlyIfTheOutputPassesUnderIt) {
  const Values x = normal_values(2000, 1, bf16);
  const auto causes = [&](const Json& suspects) {
    return mapped("tanh(x)", x, [](double v) { return v / (1 + std::abs(v)); }, bf16,
                  {{"suspects", suspects}})["details"]["causes"];
  };
  const Json found = causes({{"softsign", "x / (1 + abs(x))"}, {"sine", "sin(x)"}});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0]["kind"], "suspect");
  EXPECT_EQ(found[0]["text"], "as if the reference were 'softsign'");
  EXPECT_EQ(causes({{"near", "x / (1.2 + abs(x))"}}), Json::array());
  for (const char* bad : {"sum(x)", "y + 1", "x +"}) EXPECT_THROW(causes({{"bad", bad}}), InputError) << bad;
}

TEST(Causes, OfASoftmax) {
  constexpr u64 n = 200;
  const Values x = normal_values(24 * n, 1, bf16);
  const auto with = [&](const std::function<double(std::span<const double>)>& total) {
    Values got;
    for (u64 first = 0; first < x.size(); first += n) {
      const double sum = total(std::span(x).subspan(first, n));
      for (u64 j = 0; j < n; ++j) got.push_back(std::exp(x[first + j]) / sum);
    }
    return judged({"softmax", {input_of(x, {24, n}, bf16)}, {input_of(got, {24, n}, bf16)}});
  };
  const auto plain = [](std::span<const double> row) {
    return std::accumulate(row.begin(), row.end(), 0.0,
                           [](double sum, double v) { return sum + std::exp(v); });
  };
  const auto online = [](std::span<const double> row) {
    double top = -infinity();
    double sum = 0;
    for (u64 j = 0; j < n; ++j) {
      if (j % 32 == 0) top = larger(top, std::ranges::max(row.subspan(j, std::min<u64>(32, n - j))));
      sum += std::exp(row[j] - top);
    }
    return sum * std::exp(top);
  };
  const Json right = with(plain);
  EXPECT_EQ(right["verdict"], "pass");
  for (const Json& match : right["details"]["matches"]) EXPECT_EQ(match["honest"], true);
  expect_cause(with([&](auto row) { return plain(row) / 1.03; }),
               "factor: as if the result were multiplied by 1.03\n");
  expect_cause(with([&](auto row) { return plain(row) + 56; }),
               "indexing: as if sum(exp(X - amax(X))) also took in 56 elements of 0");
  expect_cause(with(online), "convention: as if an online softmax, in tiles of 32, did not rescale its sum");
}

TEST(Causes, OfAProductWithTheirPlace) {
  const auto tile = [](const std::function<u64(u64, u64)>& from) {
    return [=](Values& got) {
      const Values right = got;
      for (u64 k = 0; k < 256; ++k) got[((32 + (k / 16)) * 48) + 16 + (k % 16)] = right[from(k / 16, k % 16)];
    };
  };
  const auto nothing = [](Values& /*got*/) {};
  expect_cause(product(nothing, 96), "indexing: as if the last 4 terms of A @ B were dropped\n");
  expect_cause(product(nothing, 100, {tf32, true}),
               "rounding: as if the operands of A @ B were truncated, toward zero, to tf32\n");
  EXPECT_THAT(causes_in(product(nothing, 100, {tf32})), Not(HasSubstr("f16")));
  expect_cause(product(tile([](u64 i, u64 j) { return ((32 + j) * 48) + 16 + i; })),
               "indexing: as if the result were transposed within tiles of 16 by 16, in rows 32 to 47 and "
               "columns 16 to 31\n");
  const Json stale = product(tile([](u64 i, u64 j) { return ((16 + i) * 48) + 16 + j; }));
  expect_cause(stale,
               "indexing: as if the result were stale or shifted, and held what belongs 16 rows earlier, in "
               "rows 32 to 47");
  for (u64 cell = 0; cell < 16UL * 48; ++cell) {
    const bool inside = cell / 48 / 4 == 2 && cell % 48 / 16 == 1;
    EXPECT_EQ(figure_value(stale["details"]["heat"][cell / 48][cell % 48]) > 1, inside) << cell;
  }
  expect_cause(product([](Values& got) {
                 for (double& value : std::span(got).subspan(7UL * 48, 48)) value *= 1.01;
               }),
               "factor: as if the result were multiplied by 1.01, in row 7\n");
}

TEST(Causes, NoneIsMadeUpForNoiseOrForOneElement) {
  for (const double size : {1e-4, 1e-3, 1e-2, 1.0}) {
    const Json row = product([&](Values& got) {
      for (u64 i = 0; double& value : got) value *= 1 + (size * (random_fraction(9, i++) - 0.5));
    });
    EXPECT_EQ(row["verdict"], "fail");
    EXPECT_EQ(row["details"]["causes"], Json::array()) << size;
    EXPECT_THAT(causes_in(row), Not(HasSubstr("f16"))) << size;
  }
  EXPECT_EQ(product([](Values& got) { got[777] *= 1.5; })["details"]["causes"], Json::array());
}

TEST(Causes, ASeededFactorOrEpsIsFoundAndARightKernelHasNone) {
  for (u64 key = 1; key <= 9; ++key) {
    Draws draws{key};
    const Format format = std::array{bf16, f16, f32}.at(key % 3);
    const double factor = 1 + std::ldexp(1 + draws.fraction(), -draws.within(1, format.precision() - 1));
    const Json scaled = Norm{.factor = factor, .format = format, .key = key}.judged_as("fused");
    EXPECT_NEAR((value_in(scaled) - 1) / (factor - 1), 1, 0.1) << factor << ": " << causes_in(scaled);
    const double eps = std::ldexp(1 + draws.fraction(), -draws.within(8, 14));
    EXPECT_NEAR(value_in(Norm{.size = 0.02, .eps = eps, .format = format, .key = key}.judged_as()) / eps, 1,
                0.01)
        << key;
    const Json right =
        Norm{.total =
                 [&](const Values& terms) { return Grid{format}(std::reduce(terms.begin(), terms.end())); },
             .format = format,
             .key = key}
            .judged_as();
    EXPECT_EQ(right["verdict"], "pass") << key;
    EXPECT_EQ(right["details"]["causes"], Json::array());
  }
}

}  // namespace ulplab::judge
