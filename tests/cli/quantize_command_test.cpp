#include "tests/support/array_files.hpp"

namespace ulplab {

// Under floor the scale is 1, so 7 is clipped to 6 and 0.25 ties to 0. Under rceil it is 2, and 7 ties to 8.
TEST(QuantizeCommand, GivesTheFiguresOfASmallBlock) {
  const Json rows =
      shell("ulplab quantize '[7, 0.25, -2.5, 1]' --to mxfp4 --rule floor,rceil --device cpu --json -")
          .record()["rows"];
  const double squares = 49 + 0.0625 + 6.25 + 1;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_DOUBLE_EQ(rows[0]["details"]["relative_l2"], std::sqrt((1 + 0.0625 + 0.25) / squares));
  EXPECT_EQ(rows[0]["details"]["bias"], (-1 - 0.25 + 0.5) / 4);
  EXPECT_EQ(rows[0]["details"]["clipped_share"], 0.25);
  EXPECT_EQ(rows[0]["details"]["flushed_share"], 0.25);
  EXPECT_EQ(rows[0]["details"]["bits"], 6);
  EXPECT_EQ(rows[1]["details"]["bias"], (1 - 0.25 + 0.5) / 4);
  EXPECT_EQ(rows[1]["details"]["clipped_share"], 0);
}

TEST(QuantizeCommand, ChecksPastedCodes) {
  const auto status = [](const char* rest) {
    return shell(fmt::format("ulplab quantize '[7, 0.25, -2.5, 1]' --to mxfp4 {}", rest)).status;
  };
  EXPECT_EQ(status("--got '[6, 0, -2, 1]' --got-scales 1"), 0);
  EXPECT_EQ(status("--got '[6, 0.5, -3, 1]' --got-scales 1"), 1);
  EXPECT_EQ(status("--got '[6, 0.5, -3, 1]' --got-scales 1 --allow ties"), 0);
  EXPECT_EQ(status("--max-abs 0.9"), 1);
}

TEST(QuantizeCommand, RefusesWhatDoesNotGoTogether) {
  for (const auto& [arguments, cause] : std::vector<std::pair<const char*, const char*>>{
           {"", "needs an array"},
           {"1 --to mxfp3", "mxfp4"},
           {"1 --to nvfp4 --rule floor", "nvfp4 has amax, torchao"},
           {"1 --got 1 --got-scales 1", "the one scheme"},
           {"1 --to mxfp4 --got 1", "go together"},
           {"1 --to mxfp4 --got 0.7 --got-scales 1", "without their scales"},
           {"'[[1, 2]]' --activations '[1, 2, 3]'", "1 by 2"},
           {"'[]'", "empty"},
           {"1 --max-ulp 1", "--max-abs"}}) {
    const Finished finished = shell(fmt::format("ulplab quantize {}", arguments));
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

TEST(QuantizeCommand, VerifiesItsRecordAndNoAlteredOne) {
  ArrayFiles files;
  Json record =
      shell("ulplab quantize '[[7, 0.3], [-2.5, 1]]' --activations '[1, 2]' --device cpu --json -").record();
  const Finished verified = shell("ulplab verify " + files.write(".json", record.dump()));
  EXPECT_EQ(verified.status, 0);
  EXPECT_THAT(verified.out, testing::Not(HasSubstr("NOT CHECKED")));
  record["rows"][20]["details"]["relative_l2"] = 0.01;
  EXPECT_EQ(shell("ulplab verify " + files.write(".json", record.dump())).status, 1);
}

TEST(ScaledJudgeCommand, TakesScalesAndLeavesThemTheirFormat) {
  const auto judged = [](const char* rest) {
    return shell(fmt::format(
        "ulplab judge matmul '[[1, 2, 3, 4]]' '[[1], [2], [3], [4]]' --format e4m3 --device cpu {}", rest));
  };
  EXPECT_EQ(judged("--scale-a '[[1, 2]]@e8m0' --scale-b 1001 --got 55055").status, 0);
  EXPECT_EQ(judged("--scale-a '[[2, 1]]@e8m0' --scale-b 1001 --got 55055").status, 1);
  EXPECT_THAT(judged("--scale-a '[[1, 2, 3]]' --got 1").err,
              HasSubstr("A is 1 by 4 and its scales are 1 by 3"));
  EXPECT_THAT(shell("ulplab judge sum 1 --scale-a 1 --got 1").err,
              HasSubstr("--scale-a does not apply to sum"));
  // The output is not taken to be as coarse as the inputs.
  EXPECT_EQ(shell("ulplab judge sum '[4, 1.5]@e2m1' --got 6 --device cpu").status, 1);
}

}  // namespace ulplab
