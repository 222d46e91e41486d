#include "experiments/lu/lu.hpp"

#include "lab/names.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab::lu {
namespace {

std::map<std::string, Json> rows_of(const Options& options, Format format, int status,
                                    Settings settings = {}) {
  settings.format = format;
  const Record record = run(options, settings);
  EXPECT_EQ(record.exit_status(), status);
  std::map<std::string, Json> rows;
  for (const Json json = as_json(record); const Json& row : json["rows"]) rows[row["subject"]] = row;
  return rows;
}

double detail(const Json& row, const char* key) { return figure_value(row["details"][key]); }

TEST(Lu, ATinyPivotRuinsTheSolutionAndARowSwapCuresIt) {
  Options options{.matrix = pasted("[[1e-8, 1], [1, 1]]"), .rhs = pasted("[1, 2]")};
  auto rows = rows_of(options, f32, 0);
  const Json& none = rows["none"];
  EXPECT_EQ(none["details"]["solution"][0]["got"], "0x0p+0");
  EXPECT_THAT(none["worst"]["exact"].get<std::string>(), testing::StartsWith("1.0000000100000000392"));
  EXPECT_EQ(none["details"]["smallest_pivot_step"], 1);
  EXPECT_EQ(detail(none, "growth"), 1e8);
  // The residual is (0, 1), the norms of A are 2, x is (0, 1) and b is (1, 2).
  EXPECT_EQ(detail(none, "backward_error"), 0.25);
  EXPECT_EQ(detail(none, "componentwise_backward_error"), 1.0 / 3);
  EXPECT_EQ(detail(none, "lapack_ratio"), 0x1p23);
  EXPECT_EQ(none["verdict"], "no_bound");
  EXPECT_EQ(rows["partial"]["details"]["swaps"], 1);
  EXPECT_EQ(rows["partial"]["misrounded"], 0);
  options.strategies = {"none"};
  EXPECT_EQ(rows_of(options, f32, 1)["none"]["verdict"], "fail");
}

TEST(Lu, ASingularMatrixIsSingularWhateverPivotRoundingLeaves) {
  auto rows = rows_of({.matrix = pasted("[[4, 4], [12, 12]]")}, f32, 1);
  for (const auto& [name, row] : rows) {
    EXPECT_EQ(row["details"]["status"], "singular") << name;
    EXPECT_TRUE(row["max_ulp"].is_null());
  }
  EXPECT_EQ(detail(rows["partial"], "smallest_pivot"), 0x1p-23);
  EXPECT_EQ(rows["none"]["details"]["step"], 2);
}

TEST(Lu, TheRecordSaysWhatIsAtFault) {
  const auto fault = [](const Options& options) -> std::string {
    return run(options, {}).diagnoses.at(0).fault;
  };
  EXPECT_EQ(fault({.matrix = pasted("[[1e-8, 1], [1, 1]]"), .rhs = pasted("[1, 2]")}), "algorithm");
  EXPECT_EQ(fault({.matrix = pasted("[[4, 4], [12, 12]]")}), "singular");
  EXPECT_EQ(fault({.matrix = pasted("[[3, 1], [1, 0.333333343]]"), .strategies = {"partial"}}), "matrix");
  EXPECT_EQ(fault({.matrix = pasted("[[1e-30]]"), .rhs = pasted("1e30")}), "data");
  const Record record = run({.generators = {"dominant", "wilkinson"}, .sizes = {60}}, {});
  const Json diagnoses = as_json(record)["diagnoses"];
  EXPECT_EQ(diagnoses.at(0)["fault"], "none");
  EXPECT_EQ(diagnoses.at(1)["first_row"], 7);
  EXPECT_THAT(diagnoses[1].value("text", ""), HasSubstr("partial lets the entries grow 5.76e+17 times"));
}

TEST(Lu, AZeroPivotProvesNothingOfTheMatrix) {
  // 1/3 rounds to the entry below, so the elimination cancels exactly, and the determinant does not.
  const Json row = rows_of({.matrix = pasted("[[3, 1], [1, 0.333333343]]")}, f32, 1)["partial"];
  EXPECT_EQ(row["details"]["status"], "zero_pivot");
  EXPECT_EQ(row["details"]["rank"], 2);
  EXPECT_EQ(row["details"]["ill_conditioned"], true);
}

TEST(Lu, WilkinsonsAndFostersMatricesExplodeUnderPartialPivoting) {
  for (const u64 n : {60, 200}) {
    auto rows = rows_of({.generators = {"wilkinson"}, .sizes = {n}}, f64, 1);
    EXPECT_EQ(detail(rows["partial"], "growth"), power_of_two(n - 1));
    EXPECT_EQ(rows["partial"]["verdict"], "fail");
    EXPECT_EQ(detail(rows["complete"], "growth"), 2);
    EXPECT_EQ(rows["complete"]["max_ulp"], 0);
  }
  const Json overflowed = rows_of({.generators = {"wilkinson"}, .sizes = {200}}, f32, 1)["partial"];
  EXPECT_EQ(overflowed["details"]["status"], "overflow");
  EXPECT_EQ(overflowed["details"]["step"], 129);
  auto rows = rows_of({.generators = {"foster"}, .sizes = {60}}, f64, 1);
  EXPECT_NEAR(detail(rows["partial"], "growth") / (0x1p59 * 2 / 3), 1, 1e-12);
  EXPECT_LT(detail(rows["rook"], "growth"), 2);
}

TEST(Lu, RefinementReachesTheRoundedTruthOfAWellConditionedSystem) {
  for (const Format format : {f32, f64}) {
    for (const auto& [name, row] : rows_of({.sizes = {70}, .conditions = {100}, .refine = 5}, format, 0)) {
      if (name == "cusolver") continue;
      EXPECT_GT(row["details"]["refinement"][0]["max_ulp"], 2) << name;
      EXPECT_EQ(row["misrounded"], 0) << name;
    }
  }
}

TEST(Lu, GeneratorsDoWhatTheirNamesSay) {
  const auto none = [](const char* name) {
    return rows_of({.generators = {name}, .sizes = {40}}, f64, 0)["none"];
  };
  EXPECT_EQ(none("zero-pivot")["details"]["step"], 1);
  EXPECT_GT(detail(none("tiny-pivot"), "growth"), 1e13);
  EXPECT_LE(detail(none("dominant"), "growth"), 2);
  EXPECT_NEAR(detail(rows_of({.generators = {"hilbert"}, .sizes = {4}}, f64, 0)["rook"], "condition"), 28375,
              1e-4);
  // The 1-norm's condition number is within n of the 2-norm's.
  EXPECT_THAT(detail(rows_of({.sizes = {10}, .conditions = {1e9}}, f64, 0)["rook"], "condition"),
              testing::AllOf(testing::Gt(1e8), testing::Lt(1e10)));
}

TEST(Lu, ReleasedGeneratorsAndStrategiesKeepTheirBits) {
  const Record record = run({.generators = {"random", "conditioned", "hilbert", "dominant", "zero-pivot",
                                            "tiny-pivot", "wilkinson", "foster"},
                             .sizes = {9, 140},
                             .conditions = {1e3},
                             .refine = 1},
                            {});
  u64 digest = 0;
  for (const Row& row : record.rows) {
    for (const char c : row.params.value("hash", "") + row.details.value("solution_hash", ""))
      digest = (digest * 131) + c;
  }
  EXPECT_EQ(digest, 6822010414161885710ULL);
}

TEST(Lu, TheUsersBoundReplacesLapacks) {
  const Options options{.strategies = {"partial"}, .generators = {"hilbert"}, .sizes = {5}};
  EXPECT_EQ(rows_of(options, f32, 0)["partial"]["bounds"][0]["limit"], 30);
  EXPECT_EQ(rows_of(options, f32, 1, {.max_ulp = 10})["partial"]["bounds"][0]["measure"], "ulp");
  EXPECT_EQ(rows_of(options, f32, 0, {.max_abs = 0.1})["partial"]["verdict"], "pass");
}

TEST(Lu, AButterflyIsBoundWhenItIsNamed) {
  EXPECT_EQ(rows_of({.generators = {"dominant"}}, f32, 0)["butterfly"]["verdict"], "no_bound");
  EXPECT_EQ(rows_of({.strategies = {"none", "butterfly"}, .generators = {"dominant"}, .refine = 1}, f32,
                    0)["butterfly"]["verdict"],
            "pass");
}

using GpuLuExperiment = GpuTest;

TEST_F(GpuLuExperiment, WhatASmallCardCannotRunIsASkippedRow) {
  Gpu& gpu = on_gpu.device.gpu.value();
  gpu.multiprocessors = 1;
  gpu.f64_rate = 1e9;
  on_gpu.format = f64;
  for (const Row& row : run({.generators = {"random"}, .sizes = {1200}}, on_gpu).rows) {
    EXPECT_EQ(row.skipped.has_value(), row.subject == "partial" || row.subject == "cusolver") << row.subject;
  }
}

TEST_F(GpuLuExperiment, JudgesCusolverLikeTheOthers) {
  EXPECT_EQ(rows_of({.generators = {"random"}, .sizes = {300}, .refine = 4}, f32, 0,
                    on_gpu)["cusolver"]["misrounded"],
            0);
  EXPECT_EQ(
      detail(rows_of({.generators = {"wilkinson"}, .sizes = {60}}, f64, 1, on_gpu)["cusolver"], "growth"),
      0x1p59);
  EXPECT_EQ(
      rows_of({.generators = {"wilkinson"}, .sizes = {200}}, f32, 1, on_gpu)["cusolver"]["details"]["status"],
      "overflow");
  EXPECT_EQ(rows_of({.matrix = pasted("[[1, 2], [2, 4]]"), .trace = true}, f32, 1,
                    on_gpu)["cusolver"]["details"]["step"],
            2);
}

}  // namespace
}  // namespace ulplab::lu
