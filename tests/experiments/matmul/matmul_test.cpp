#include "experiments/matmul/matmul.hpp"

#include <fmt/ranges.h>

#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/errors.hpp"
#include "lab/names.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/rational.hpp"

namespace ulplab::matmul {
namespace {

// Values over the whole range of binary64, whose products overflow and underflow there.
Problem extreme_problem() {
  Problem problem = generate_problem("normal", {12, 12, 5}, f64, 1);
  for (size_t i = 0; i < 60; ++i) {
    problem.operands.a.all()[i] *= power_of_two(std::array{-1040, -540, 0, 520}[i / 5 % 4]);
    problem.operands.b.all()[i] *= power_of_two(std::array{-530, 0, 500}[i / 5 % 3]);
  }
  return problem;
}

std::vector<Problem> hard_problems() {
  std::vector<Problem> problems;
  for (const Format format : {f64, f32, bf16, e4m3})
    problems.push_back(generate_problem("normal", {9, 7, 70}, format, 1));
  problems.push_back(generate_problem("ones", {2, 3, 4096}, f32, 1));
  problems.push_back(generate_problem("log-uniform", {9, 9, 33}, f32, 1));
  for (const Format format : {bf16, f16}) problems.push_back({edge_cases(format, 40, 3), f32, {}});
  problems.push_back(extreme_problem());
  return problems;
}

}  // namespace

TEST(Matmul, TheScreenGivesWhatExactDotProductsGive) {
  for (const Problem& problem : hard_problems()) {
    std::map<std::string, Tally> tallies;
    const Options options{.save = [&](std::string_view mode, const Array& got, Sizes /*sizes*/) {
      for (size_t i = 0; i < got.size(); ++i)
        tallies[std::string(mode)].add(exact_element(problem.operands, i)
                                           .decide(got[i], got.format(), reference::Depth::rounding)
                                           .outcome,
                                       i);
    }};
    for (const Row& row : rows_for(problem, options, {})) {
      if (row.skipped) continue;
      const Tally& tally = tallies.at(row.subject);
      SCOPED_TRACE(row.subject + row.params.dump());
      EXPECT_EQ(row.misrounded, tally.misrounded);
      EXPECT_EQ(row.special_mismatches, tally.special_mismatches.count);
      EXPECT_EQ(row.flushed, tally.flushed.count);
      EXPECT_EQ(row.wrong_zero_signs, tally.wrong_zero_signs.count);
      const double most = tally.peaks[Measure::ulp].value;
      EXPECT_TRUE(!row.max_ulp || row.max_ulp == most ||
                  magnitude(*row.max_ulp - most) <= 1e-8 + (1e-14 * most));
      EXPECT_TRUE(row.bounds.empty() || !(row.bounds[0].observed > row.bounds[0].limit)) << as_json(row);
    }
  }
}

TEST(Matmul, TheExactProductIsThatOfRationals) {
  for (const Problem& problem : {generate_problem("log-uniform", {4, 4, 30}, f64, 1), extreme_problem()}) {
    const Operands& operands = problem.operands;
    for (size_t e = 0; e < operands.m() * operands.n(); ++e) {
      rational::Rational sum = 0;
      for (size_t k = 0; k < operands.k(); ++k)
        sum += rational::of(operands.a.row(e / operands.n())[k]) *
               rational::of(operands.b.row(e % operands.n())[k]);
      EXPECT_EQ(exact_element(operands, e).decide(0, f64, reference::Depth::rounding).rounded,
                rational::rounded(f64, sum));
    }
  }
}

TEST(Matmul, OneWrongElementBreaksTheBound) {
  const Problem problem = generate_problem("normal", {20, 20, 50}, f32, 1);
  Array got = multiply(modes[0], problem.operands, {}).values;
  got.set(123, static_cast<float>(got[123] + 1e-3));
  const TrueProduct truth(problem.operands, 0, {});
  Row row;
  measure_product(modes[0], got, truth, truth, {}, row);
  EXPECT_EQ(row.verdict(), Verdict::fail);
  EXPECT_EQ(row.bounds[0].details["index"], 123);
}

using GpuMatmul = GpuTest;

TEST_F(GpuMatmul, OurModesGiveTheHostsRows) {
  std::vector<Problem> problems = hard_problems();
  problems.push_back(generate_problem("normal", {131, 259, 301}, f32, 1));
  problems.push_back(generate_problem("normal", {67, 1, 19}, f64, 1));
  // Several launches: along k, within each slice of split-k too, and over the tiles.
  problems.push_back(generate_problem("normal", {3, 2, 270'001}, f32, 1));
  problems.push_back(generate_problem("normal", {760, 750, 1100}, f32, 1));
  for (const Problem& problem : problems) {
    const std::vector<Row> host = rows_for(problem, {}, {});
    for (size_t i = 0; const Row& row : rows_for(problem, {}, on_gpu)) {
      std::array both{as_json(row), as_json(host[i])};
      for (Json& json : both)
        json["seconds"] = json["details"]["product_seconds"] = json["details"]["tflops"] = 0;
      if (!host[i++].skipped) {
        EXPECT_EQ(both[0], both[1]);
      }
    }
  }
}

// A few elements are open, then nearly all, and then the card has no room for the screens.
TEST_F(GpuMatmul, IsMeasuredAlikeWhereverTheScreensAre) {
  const Options options{.modes = {"fma", "h100-f16"}};
  const Problem cancelling = generate_problem("normal", {90, 90, 4}, f64, 1);
  for (size_t i = 0; i < 180; ++i) {
    cancelling.operands.a.all()[(2 * i) + 1] = -cancelling.operands.a.all()[2 * i];
    cancelling.operands.b.all()[(2 * i) + 1] = cancelling.operands.b.all()[2 * i];
  }
  const Problem ordinary = generate_problem("normal", {150, 140, 900}, f64, 1);
  const auto expect_alike = [&](const Problem& problem) {
    EXPECT_EQ(timeless_rows({.rows = rows_for(problem, options, on_gpu)}),
              timeless_rows({.rows = rows_for(problem, options, {.max_ulp = on_gpu.max_ulp})}));
  };
  expect_alike(ordinary);
  expect_alike(cancelling);
  // Sums of short products often lie on a tie.
  expect_alike({generate_problem("normal", {150, 140, 900}, f32, 1).operands, f64, {}});
  on_gpu.max_ulp = rows_for(ordinary, options, {})[0].max_ulp;
  expect_alike(ordinary);
  on_gpu.device.gpu.value().memory = 1 << 20;
  expect_alike(ordinary);
}

TEST_F(GpuMatmul, TheInstructionsKeepTheModelsBitsOverSeveralLaunches) {
  SKIP_UNLESS_HOPPER();
  const Options options{.start = pasted("0.25"),
                        .modes = {"h100-bf16", "mma-bf16", "wgmma-bf16"},
                        .generators = {"normal"},
                        .m = {70},
                        .n = {9},
                        .k = {70'001}};
  const std::vector<Row> rows = run(options, on_gpu).rows;
  EXPECT_EQ(rows.at(1).details.at("result_hash"), rows[0].details.at("result_hash"));
  EXPECT_EQ(rows.at(2).details.at("result_hash"), rows[0].details.at("result_hash"));
}

TEST_F(GpuMatmul, CublasKeepsItsBoundWhenAProductGoesByRows) {
  const Options options{.start = pasted("0.25"),
                        .modes = {"cublas-f64"},
                        .generators = {"normal"},
                        .m = {4400},
                        .n = {4096},
                        .k = {4096}};
  EXPECT_EQ(run(options, on_gpu).rows.at(0).verdict(), Verdict::pass);
}

TEST(Matmul, WhatACardLacksIsASkippedRow) {
  const auto runs = [](int architecture) {
    std::vector<std::string_view> names;
    for (const Mode& mode : modes) {
      if (mode.gpu_only() && !obstacle(mode, {.architecture = architecture})) names.push_back(mode.name);
    }
    return names;
  };
  EXPECT_THAT(runs(75), testing::ElementsAre("cublas-f64", "cublas-f32", "cublas-f16", "cublas-f16-acc16"));
  EXPECT_EQ(runs(86).size(), 9);
  EXPECT_EQ(runs(89).size(), 13);
  EXPECT_EQ(runs(90).size(), 18);
  const Record record =
      run({.modes = {"cublas-tf32"}, .generators = {"normal"}}, {{{Gpu{.architecture = 75}}}});
  EXPECT_EQ(record.rows.at(0).skipped, "it needs sm_80 or later");
  EXPECT_EQ(record.exit_status(), 4);
}

TEST_F(GpuMatmul, EveryModeKeepsItsBoundAtOddSizes) {
  Options options{.start = pasted("0.25"), .generators = {"normal"}, .m = {70}, .n = {33}};
  for (const Mode& mode : modes) options.modes.emplace_back(mode.name);
  for (const u64 k : {1, 75, 256}) {
    options.k = {k};
    for (const Row& row : run(options, on_gpu).rows) {
      if (row.skipped && !on_hopper()) continue;
      EXPECT_EQ(row.verdict(), Verdict::pass) << as_json(row);
    }
  }
}

}  // namespace ulplab::matmul
