#include "report/table.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {

TEST(SumCommand, SaysWhyAResultIsWrong) {
  for (const auto& [arguments, reason] : std::vector<std::pair<std::string, std::string>>{
           {"'[16777216, 1, 1, 1, 1]'", "Least accurate: sequential"},
           {"'[1e8, 1, -1e8]'", "The sum cancels: its terms' sizes add up to 2e+08"},
           {"'[16777216, 1, 1, 1]'", "exact 16777219, which rounds to 16777220"},
           {"'[40000, 40000, -40000]' --format f16", "overflows though the true one fits"},
           {"--op variance '[4097, 4098, 4099]'", "The mean is too large against the spread"},
           {"'[0.1, 0.5]'", "1 value changed when rounded to f32"}}) {
    EXPECT_THAT(shell("ulplab-sum --device cpu " + arguments).out, HasSubstr(reason));
  }
}

TEST(SumCommand, ExitStatuses) {
  for (const auto& [arguments, status] :
       std::vector<std::pair<std::string, int>>{{"'[1, 2]'", 0},
                                                {"-1,2", 0},
                                                {"'[1e8, 1, -1e8]' --max-ulp 1", 1},
                                                {"'[1]' --algo cub", 4},
                                                {"'[1]' --algo tre", 2},
                                                {"no-such-file.npy", 2},
                                                {"'[1]' --op dot", 2},
                                                {"--op dot '[1]' '[1, 2]'", 2},
                                                {"'[1]' --accumulate f16", 2},
                                                {"--gen ones --n 2^40", 2},
                                                {"--gen ones --n 10:1", 2},
                                                {"--cond 0.5", 2},
                                                {"'[1]' --repeat 0", 2}}) {
    EXPECT_EQ(shell("ulplab sum --device cpu " + arguments).status, status) << arguments;
  }
}

TEST(SumCommand, ReadsStandardInput) {
  EXPECT_EQ(shell("seq 100 | ulplab sum - --algo exact --json -").record()["rows"][0]["worst"]["got"],
            "0x1.3bap+12");
  EXPECT_EQ(shell(R"(printf '\000\000\200\077' | ulplab sum -@f32 --algo exact --json -)")
                .record()["rows"][0]["worst"]["got"],
            "0x1p+0");
}

TEST(SumCommand, OneRecordHoldsACurve) {
  const Json rows = shell("ulplab sum --gen ones --n 2^2:2^4,100:2500 --algo tree --json -").record()["rows"];
  std::vector<int> sizes;
  for (const Json& row : rows) sizes.push_back(row["params"]["n"]);
  EXPECT_EQ(sizes, (std::vector{4, 8, 16, 100, 1000, 2500}));
}

TEST(SumCommand, NeverOverwritesItsInput) {
  const Scratch scratch;
  const std::string path = scratch.write("x.csv", "1\n2\n");
  EXPECT_EQ(shell("ulplab sum " + path + " --csv " + path).status, 2);
  EXPECT_EQ(scratch.read("x.csv"), "1\n2\n");
}

TEST(Table, TheTruthIsShortenedAndMarked) {
  EXPECT_EQ(report::exact_text("1.200000e+03", 5), "1200");
  EXPECT_EQ(report::exact_text("-6.666667e-02", 3), "-0.0666...");
  EXPECT_EQ(report::exact_text("1.250000e-30", 5), "1.25e-30");
  EXPECT_EQ(report::exact_text("0.000000e+00", 5), "0");
}

}  // namespace ulplab::cli
