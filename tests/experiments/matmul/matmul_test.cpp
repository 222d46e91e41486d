#include "experiments/matmul/matmul.hpp"

#include <fmt/ranges.h>

#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/judge.hpp"
#include "lab/names.hpp"
#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab::matmul {
namespace {

Json matmul_rows(const std::string& arguments) {
  return shell("ulplab matmul --device cpu --json - " + arguments).record()["rows"];
}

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
    for (const Row& row : measure(problem, options, {})) {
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
  const Truth truth(problem.operands, 0, {});
  Row row;
  judge(modes[0], got, truth, truth, {}, row);
  EXPECT_EQ(row.verdict(), Verdict::fail);
  EXPECT_EQ(row.bounds[0].details["index"], 123);
}

TEST(Matmul, TheMedianLeavesOutSpecialMismatches) {
  const Json row =
      matmul_rows("'[[1], [1.0001220703125], [1.000244140625], [1e9], [1e9]]' 1 --mode h100-f16")[0];
  EXPECT_EQ(row["details"]["median_ulp"], 1024);
  EXPECT_EQ(row["special_mismatches"], 2);
}

TEST(Matmul, WhatTheScreenCannotResolveIsStillMeasured) {
  const auto error = [](const std::string& arguments) {
    const Json row = matmul_rows(arguments)[0];
    EXPECT_EQ(row["verdict"], "pass") << arguments;
    return figure_value(row["details"]["total"]["max_relative"]);
  };
  EXPECT_NEAR(error("'[1.1e308, -1.3e308]' '[0.9, 0.9]' --format f64 --mode fma"), 3.0e-17, 1e-18);
  EXPECT_NEAR(error("'[1e-310, 3e-310]' '[0.3, 0.7]' --format f64 --mode fma"), 8.2e-15, 1e-16);
  EXPECT_EQ(error("'[0x1p100, 1, 0x1p-60, -0x1p100, -1]' '[1, 1, 1, 1, 1]' --mode h100-bf16"), 0x1p-161);
  const Json cancelling =
      matmul_rows("'[0.1, 0.7, -0.1, -0.7]' '[0.3, 0.9, 0.3, 0.9]' --format f64 --mode fma")[0];
  EXPECT_EQ(cancelling["details"]["median_ulp"], cancelling["max_ulp"]);
  EXPECT_EQ(cancelling["details"]["input"]["max_abs"], 0);
}

TEST(Matmul, EachArrayHasItsOwnFormat) {
  EXPECT_EQ(figure_value(matmul_rows("'[0.1]@f64' '[0.1]' --mode fma")[0]["worst"]["got"]), 0.1 * 0.1);
  const std::string printed =
      shell("ulplab matmul --device cpu 1 1 --c 1e300 --format f64 --mode h100-f16").out;
  EXPECT_THAT(printed, HasSubstr("h100-f16: --c overflowed f32"));
  EXPECT_THAT(shell("ulplab matmul --device cpu 1 1 --c 0.1 --format e4m3").out,
              HasSubstr("--c: 1 value changed when rounded to f32"));
  EXPECT_THAT(shell("ulplab matmul --device cpu 1 1 --csv -").out, HasSubstr(",accumulation_max_relative,"));
}

TEST(Matmul, Tf32ExplainsThe1078) {
  const Json rows =
      matmul_rows("'[0.83899, 0.54414, 331420]' '[2274500, -4116000, 1]' --mode fma,h100-tf32,h100-f16");
  EXPECT_NEAR(figure_value(rows[0]["worst"]["exact"]), 22.530837059, 1e-9);
  EXPECT_EQ(figure_value(rows[0]["worst"]["got"]), 22.59375);
  EXPECT_EQ(figure_value(rows[1]["worst"]["got"]), 1078);
  EXPECT_NEAR(figure_value(rows[1]["details"]["input"]["max_abs"]), 1078 - 22.530837059, 1e-6);
  EXPECT_EQ(rows[1]["details"]["accumulation"]["max_abs"], 0);
  EXPECT_EQ(rows[2]["details"]["overflowed"], 3);
  EXPECT_EQ(rows[2]["verdict"], "fail");
}

TEST(Matmul, CuttingBiasesAPositiveSumTowardZero) {
  const Json rows = matmul_rows("--gen uniform --m 8 --n 8 --k 4096 --format f16 --mode fma,h100-f16");
  EXPECT_EQ(rows[1]["details"]["input"]["max_abs"], 0);
  EXPECT_LT(rows[1]["details"]["accumulation"]["bias"], -1e-5);
  EXPECT_LT(magnitude(figure_value(rows[0]["details"]["accumulation"]["bias"])), 1e-6);
}

TEST(Matmul, ShapesAndTheStartFollowNumpy) {
  const Scratch scratch;
  const auto result = [&](const std::string& arguments) {
    EXPECT_EQ(shell(fmt::format("ulplab-matmul --device cpu --mode h100-bf16 --save {} {}",
                                scratch.path("out"), arguments))
                  .status,
              0)
        << arguments;
    const read::Loaded saved = read::load(scratch.path("out/h100-bf16.npy"), {});
    return fmt::format("{}: {}", fmt::join(saved.shape, "x"), fmt::join(values_of(saved.array), " "));
  };
  const std::string a = "'[[1, 2, 3], [4, 5, 6]]' ";
  EXPECT_EQ(result(a + "'[1, 0, 2]'"), "2x1: 7 16");
  EXPECT_EQ(result("'[1, 2]' " + a + "--c '[1, 2, 3]'"), "1x3: 10 14 18");
  EXPECT_EQ(result(a + a + "--transpose-b --c '[[0, 1], [2, 3]]'"), "2x2: 14 33 34 80");
  EXPECT_EQ(result(a + "'[1, 1]' --transpose-a --c 0.5"), "3x1: 5.5 7.5 9.5");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, const char*>>{
           {a + a, "A is 2 by 3 and B is 2 by 3"},
           {a + "'[1, 0, 2]' --c '[1, 2, 3]'", "A B is 2 by 1 and --c is a list of 3"},
           {a, "two matrices"},
           {"'[]' 1", "A is empty"},
           {"--gen normal --m 2^20 --n 2^20", "outside the limits"},
           {"--gen normal --mode h100", "h100-f16"},
           {"--probe --gen normal", "--probe"}}) {
    const Finished finished = shell("ulplab matmul --device cpu " + arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

TEST(Matmul, AUsersBoundIsDecidedExactly) {
  EXPECT_EQ(shell("ulplab matmul --device cpu --mode fma '[1, 0x1p-24]' '[1, 1]' --max-ulp 0.5").status, 0);
  EXPECT_EQ(
      shell("ulplab matmul --device cpu --mode fma '[1, 0x1p-24, 0x1p-90]' '[1, 1, 1]' --max-ulp 0.5").status,
      1);
}

TEST(Matmul, ItsRecordsVerifyUnlessAltered) {
  for (const char* arguments : {"--gen normal --m 9 --n 5 --k 7,40 --format f64",
                                "'[[1, 2], [3, 1e9]]' '[0.1, 3]@bf16' --c 1", "--probe --mode h100-e4m3"}) {
    const std::string command = fmt::format("ulplab matmul --device cpu --json - {} | ", arguments);
    const Finished finished = shell(command + "ulplab verify -");
    EXPECT_EQ(finished.status, 0) << arguments << finished.out << finished.err;
    EXPECT_EQ(shell(command + R"(sed 's/"result_hash": *"/&0/' | ulplab verify -)").status, 1) << arguments;
  }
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
    const std::vector<Row> host = measure(problem, {}, {});
    for (size_t i = 0; const Row& row : measure(problem, {}, on_gpu)) {
      std::array both{as_json(row), as_json(host[i])};
      for (Json& json : both)
        json["seconds"] = json["details"]["product_seconds"] = json["details"]["tflops"] = 0;
      if (!host[i++].skipped) {
        EXPECT_EQ(both[0], both[1]);
      }
    }
  }
}

TEST_F(GpuMatmul, TheInstructionsKeepTheModelsBitsOverSeveralLaunches) {
  SKIP_UNLESS_HOPPER();
  const Options options{.start = "0.25",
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
  const Options options{.start = "0.25",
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
      run({.modes = {"cublas-tf32"}, .generators = {"normal"}}, {{Gpu{.architecture = 75}}});
  EXPECT_EQ(record.rows.at(0).skipped, "it needs sm_80 or later");
  EXPECT_EQ(record.exit_status(), 4);
}

TEST_F(GpuMatmul, EveryModeKeepsItsBoundAtOddSizes) {
  Options options{.start = "0.25", .generators = {"normal"}, .m = {70}, .n = {33}};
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
