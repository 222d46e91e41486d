#include <fmt/ranges.h>

#include "lab/read/read.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {
namespace {

Json matmul_rows(const std::string& arguments) {
  return shell("ulplab matmul --device cpu --json - " + arguments).record()["rows"];
}

TEST(MatmulCommand, TheMedianLeavesOutSpecialMismatches) {
  const Json row =
      matmul_rows("'[[1], [1.0001220703125], [1.000244140625], [1e9], [1e9]]' 1 --mode h100-f16")[0];
  EXPECT_EQ(row["details"]["median_ulp"], 1024);
  EXPECT_EQ(row["special_mismatches"], 2);
}

TEST(MatmulCommand, WhatTheScreenCannotResolveIsStillMeasured) {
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

TEST(MatmulCommand, EachArrayHasItsOwnFormat) {
  EXPECT_EQ(figure_value(matmul_rows("'[0.1]@f64' '[0.1]' --mode fma")[0]["worst"]["got"]), 0.1 * 0.1);
  const std::string printed =
      shell("ulplab matmul --device cpu 1 1 --c 1e300 --format f64 --mode h100-f16").out;
  EXPECT_THAT(printed, HasSubstr("h100-f16: --c overflowed f32"));
  EXPECT_THAT(shell("ulplab matmul --device cpu 1 1 --c 0.1 --format e4m3").out,
              HasSubstr("--c: 1 value changed when rounded to f32"));
  EXPECT_THAT(shell("ulplab matmul --device cpu 1 1 --csv -").out, HasSubstr(",accumulation_max_relative,"));
}

TEST(MatmulCommand, Tf32ExplainsThe1078) {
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

TEST(MatmulCommand, CuttingBiasesAPositiveSumTowardZero) {
  const Json rows = matmul_rows("--gen uniform --m 8 --n 8 --k 4096 --format f16 --mode fma,h100-f16");
  EXPECT_EQ(rows[1]["details"]["input"]["max_abs"], 0);
  EXPECT_LT(rows[1]["details"]["accumulation"]["bias"], -1e-5);
  EXPECT_LT(magnitude(figure_value(rows[0]["details"]["accumulation"]["bias"])), 1e-6);
}

TEST(MatmulCommand, ShapesAndTheStartFollowNumpy) {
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

TEST(MatmulCommand, AUsersBoundIsDecidedExactly) {
  EXPECT_EQ(shell("ulplab matmul --device cpu --mode fma '[1, 0x1p-24]' '[1, 1]' --max-ulp 0.5").status, 0);
  EXPECT_EQ(
      shell("ulplab matmul --device cpu --mode fma '[1, 0x1p-24, 0x1p-90]' '[1, 1, 1]' --max-ulp 0.5").status,
      1);
}

TEST(MatmulCommand, ItsRecordsVerifyUnlessAltered) {
  for (const char* arguments : {"--gen normal --m 9 --n 5 --k 7,40 --format f64",
                                "'[[1, 2], [3, 1e9]]' '[0.1, 3]@bf16' --c 1", "--probe --mode h100-e4m3"}) {
    const std::string command = fmt::format("ulplab matmul --device cpu --json - {} | ", arguments);
    const Finished finished = shell(command + "ulplab verify -");
    EXPECT_EQ(finished.status, 0) << arguments << finished.out << finished.err;
    EXPECT_EQ(shell(command + R"(sed 's/"result_hash": *"/&0/' | ulplab verify -)").status, 1) << arguments;
  }
}

}  // namespace
}  // namespace ulplab::cli
