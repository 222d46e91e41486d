#include "tests/support/array_files.hpp"
#include "tests/support/judged.hpp"

namespace ulplab::cli {
namespace {

Json judged_rows(const std::string& arguments) {
  const Finished finished = shell("ulplab-judge --device cpu --json - " + arguments);
  EXPECT_EQ(finished.err, "") << arguments;
  return finished.record()["rows"];
}

TEST(JudgeCommand, ADotProductInTf32) {
  const std::string arguments =
      "dot '[0.83899, 0.54414, 331420]' '[2274500, -4116000, 1]' --got 22.5 --got 22.59375";
  EXPECT_EQ(shell("ulplab judge " + arguments).status, 0);
  EXPECT_EQ(shell("ulplab judge " + arguments + " --got 1078").status, 1);
  const Json rows = judged_rows(arguments + " --got 1078 --got 218");
  EXPECT_NEAR(std::stod(rows[0]["worst"]["exact"].get<std::string>()), 22.530837059, 1e-9);
  EXPECT_NEAR(rows[0]["details"]["condition"].get<double>(), 2e5, 2e3);
  EXPECT_THAT(causes_in(rows[1]), HasSubstr("bits: a serial f32 accumulator\n"));
  EXPECT_EQ(rows[2]["details"]["matches"][0]["name"], "inputs rounded to the nearest TF32");
  EXPECT_THAT(causes_in(rows[2]),
              testing::StartsWith("rounding: as if the operands of X @ Y were rounded to tf32\n"));
  EXPECT_THAT(causes_in(rows[2]), Not(HasSubstr("truncated")));
  EXPECT_THAT(causes_in(rows[3]), HasSubstr("were truncated, toward zero, to tf32\n"));
}

TEST(JudgeCommand, TwoSquareRoots) {
  const Json rows =
      judged_rows("map 0.5158079862594604 --ref 'sqrt(x)' --got 0.718197762966156 --got 0.7181977033615112");
  EXPECT_NEAR(rows[0]["max_ulp"].get<double>(), 0.473, 5e-4);
  EXPECT_NEAR(rows[1]["max_ulp"].get<double>(), 0.527, 5e-4);
  EXPECT_EQ(rows[0]["misrounded"], 0);
  EXPECT_EQ(rows[1]["misrounded"], 1);
}

TEST(JudgeCommand, FollowsNumPysAxesAndBatches) {
  const std::string wide = "'[[1, 2, 3], [4, 5, 6]]'";
  ArrayFiles files;
  const std::string box = files.npy({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, {2, 3, 2});
  for (const std::string& arguments :
       {"sum " + box + " --got 78",
        "sum " + box + " --axis 1 --got '[[9, 12], [27, 30]]'",
        "sum " + box + " --axis 0,-1 --got '[18, 26, 34]'",
        "mean " + wide + " --axis -2 --got '[[2.5, 3.5, 4.5]]'",
        "variance " + wide + " --axis 1 --ddof 1 --got '[1, 1]'",
        "scan " + wide + " --got '[1, 3, 6, 10, 15, 21]'",
        "scan " + wide + " --axis 0 --got '[[1, 2, 3], [5, 7, 9]]'",
        "dot " + wide + " '[1, 0, -1]' --got '[-2, -2]'",
        "dot " + wide + " '[[1], [2]]' --axis 0 --got '[9, 12, 15]'",
        fmt::format("matmul {} {} --got {}", wide, box,
                    files.npy({22, 28, 49, 64, 58, 64, 139, 154}, {2, 2, 2})),
        "matmul '[1, 1, 0]' " + box + " --got '[[4, 6], [16, 18]]'",
        "matmul " + box + " '[1, -1]' --got '[[-1, -1, -1], [-1, -1, -1]]'",
        fmt::format("matmul {0} {0} --transpose-b --got '[[14, 32], [32, 77]]'", wide),
        "solve '[[1, 2], [3, 5]]' " + wide + " --got '[[3, 0, -3], [-1, 1, 3]]'",
        "solve " + files.npy({1, 0, 0, 2, 0, 4, 1, 0}, {2, 2, 2}) + " '[4, 2]' --got '[[4, 1], [2, 1]]'",
        "map " + wide + " '[[1], [2]]' --ref 'x * y' --got '[[1, 2, 3], [8, 10, 12]]'",
        "sum " + files.raw({1, 2, 3, 4}) + " --shape 2,2 --axis 0 --got " + files.raw({4, 6}),
        std::string("softmax '[[0, 5], [0, -inf]]' --axis 0 --got '[[0.5, 1], [0.5, 0]]'"),
        std::string("logsumexp '[[3, -inf], [-inf, -inf]]' --got '[3, -inf]'"),
        std::string("layernorm '[[1, 3], [4, 0]]' '[2, 3]' '[10, 20]' --eps 0 --got '[[8, 23], [12, 17]]'"),
        std::string("rmsnorm '[1, -7]' '[5, 10]' --eps 0 --got '[1, -14]'"),
        std::string(
            "attention '[[1], [0]]' '[[1], [9]]' '[[2, 4], [6, 2]]' --causal --got '[[2, 4], [4, 3]]'"),
        std::string("attention '[[1]]' '[[1], [9]]' '[[2], [6]]' '[16, 0]' --scale 2 --got 4")}) {
    const Json row = judged_rows(arguments)[0];
    EXPECT_EQ(row["max_ulp"], 0) << arguments;
    EXPECT_EQ(row["verdict"], "pass") << arguments;
  }
}

TEST(JudgeCommand, NoNanOrInfinityPassesUnnoticed) {
  for (const char* arguments :
       {"sum '[1, 2]' --got nan", "sum '[1, 2]' --got inf --max-ulp 1e30", "sum '[1, nan]' --got 1",
        "sum '[inf, 1]' --got 3e38", "sum '[inf, -inf]' --got inf",
        "softmax '[1, 2]' --got '[nan, 0.7310586]'", "softmax '[-inf, -inf]' --got '[0, 0]'",
        "map -1 --ref 'sqrt(x)' --got 0", "solve 2 1 --got nan"}) {
    const Json row = judged_rows(arguments)[0];
    EXPECT_EQ(row["verdict"], "fail") << arguments;
    EXPECT_NE(row["special_mismatches"], 0) << arguments;
  }
  const Finished right = shell("ulplab judge sum '[[1, nan], [3e38, 3e38]]' --axis 1 --got '[nan, inf]'");
  EXPECT_EQ(right.status, 0);
  EXPECT_THAT(right.out, HasSubstr("NaN or infinity is the right result in 2 elements"));
}

TEST(JudgeCommand, SaysWhenAStepLeavesTheRange) {
  const Finished finished = shell("ulplab judge rmsnorm '[1e30, 2e30]' --got '[0, 0]'");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr("a step overflows or underflows"));
}

TEST(JudgeCommand, AnErrorTooSmallToMeasureIsNoContradiction) {
  for (const char* arguments : {"logsumexp '[1e300, 1]' --got 1e300", "mean '[1e300, 1e-300]' --got 5e299"})
    EXPECT_LT(judged_rows(std::string(arguments) + " --format f64")[0]["max_ulp"].get<double>(), 1e-30);
}

TEST(JudgeCommand, AttentionOverEqualValuesIsDecided) {
  const Json row = judged_rows(
      "attention '[[0.3], [2]]' '[[1], [0.7], [-1]]' '[[1], [1], [1]]' --got '[0.99999994, 1]'")[0];
  EXPECT_EQ(row["undecided"], 0);
  EXPECT_EQ(row["max_ulp"], 0.5);
  EXPECT_EQ(row["misrounded"], 1);
}

TEST(JudgeCommand, TakesTextAsPeopleHaveIt) {
  ArrayFiles files;
  EXPECT_EQ(judged_rows("softmax --got '[0.5, 0.5]' " + files.write(".txt", "3\n3\n"))[0]["verdict"], "pass");
  EXPECT_THAT(shell("ulplab judge softmax '[0, 1]' --got 'tensor([0.2689, 0.7311])'").out,
              HasSubstr("few digits"));
}

TEST(JudgeCommand, ASolutionNeedsASmallResidualAndAMatrixThatHasOne) {
  const std::string system = "solve '[[1, 1], [1, 1.0000001]]' '[2, 2]' ";
  EXPECT_EQ(judged_rows(system + "--got '[1, 1]'")[0]["verdict"], "pass");
  EXPECT_EQ(judged_rows(system + "--got '[2, 0.1]'")[0]["details"]["diagnosis"], "poor");
  EXPECT_THAT(causes_in(judged_rows("solve '[[1e-8, 1], [1, 1]]' '[1, 2]' --got '[0, 1]'")[0]),
              HasSubstr("bits: elimination without pivoting"));
  const Finished singular = shell("ulplab judge solve '[[4, 4], [12, 12]]' '[1, 2]' --got '[0, 1]' --json -");
  EXPECT_EQ(singular.status, 1);
  EXPECT_EQ(singular.record()["rows"][0]["details"]["status"], "singular");
}

TEST(JudgeCommand, KeepsEachOutputsOrderAndFormat) {
  ArrayFiles files;
  const Json rows = judged_rows("sum '[1, 0.001]' --got 1.001@f64 --got 1@bf16 --got 1 --format f32 --got " +
                                files.npy({1.001}, {1}, f16));
  for (size_t i = 0; const auto& [format, verdict] :
                     {std::pair("f64", "pass"), {"bf16", "pass"}, {"f32", "fail"}, {"f16", "pass"}}) {
    EXPECT_EQ(rows[i]["format"], format);
    EXPECT_EQ(rows[i++]["verdict"], verdict);
  }
  // Rounding a file to --format would hide its error.
  EXPECT_EQ(judged_rows("sum '[1, 2]' --format bf16 --got " + files.raw({3.001}))[0]["verdict"], "fail");
}

TEST(JudgeCommand, RefusesWithTheCause) {
  const std::string wide = " '[[1, 2, 3], [4, 5, 6]]' ";
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "needs an operation"},
           {"sofmax 1 --got 1", "softmax"},
           {"sum 1", "--got"},
           {"dot 1 --got 1", "judge dot X Y"},
           {"sum '[]' --got 0", "empty"},
           {"sum 1 --got 1 --eps 1", "--eps does not apply to sum"},
           {"sum - --got - </dev/null", "standard input"},
           {"sum" + wide + "--axis 2 --got 1", "no axis 2: X is 2 by 3"},
           {"sum" + wide + "--axis 1,-1 --got 1", "twice"},
           {"softmax" + wide + "--got '[[1, 2], [3, 4], [5, 6]]'",
            "is 3 by 2, and the softmax of 2 by 3 is 2 by 3"},
           {fmt::format("matmul{0}{0}--got 1", wide), "A is 2 by 3 and B is 2 by 3; with B transposed"},
           {"dot" + wide + "'[1, 2]' --got 1", "X is 2 by 3 and Y is a list of 2 values"},
           {"layernorm" + wide + "'[1, 2]' --got 1", "X is 2 by 3 and WEIGHT is a list of 2 values"},
           {"solve" + wide + "'[1, 2]' --got 1", "A is 2 by 3 and B is a list of 2 values"},
           {"attention" + wide + "'[[1, 2]]' '[[1]]' --got 1", "Q is 2 by 3 and K is 1 by 2"},
           {fmt::format("attention{0}{0}{0}'[[1, 0], [1, 1]]' --got 1", wide), "only ones and zeros"},
           {"solve nan 1 --got 1", "must be finite"},
           {"variance 1 --ddof 1 --got 0", "--ddof"},
           {"layernorm 1 --eps -1 --got 0", "--eps"},
           {"sum 1 --shape 1 --got 1", "raw bytes"},
           {"map 1 --got 1", "--ref"},
           {"map 1 --ref 'x + y' --got 1", "second array"},
           {"sum 1 --got 1 --rtol -1", "--rtol"}}) {
    const Finished finished = shell("ulplab judge " + arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

TEST(JudgeCommand, ItsRecordIsTheSameOnAnyThreadsAndVerifies) {
  ArrayFiles files;
  const std::string x = files.npy(spread_values(60000, 1, 0, 5), {300, 200});
  const std::string got = files.raw(spread_values(60000, 2, 0.005, 0.005));
  const std::string path = files.write(".json", "");
  const std::string run =
      fmt::format("ulplab judge softmax {} --got {} --atol 1e-7 --device cpu --json {}", x, got, path);
  EXPECT_EQ(shell("OMP_NUM_THREADS=5 " + run).status, 1);
  const Finished verified = shell("OMP_NUM_THREADS=1 ulplab verify " + path);
  EXPECT_EQ(verified.status, 0) << verified.out;
  Json record = Json::parse(file_bytes(path));
  record["rows"][0]["details"]["tolerance"]["audit"] = "both";
  EXPECT_EQ(shell("ulplab verify " + files.write(".json", record.dump())).status, 1);
}

Json first_row_of(const std::string& arguments) {
  return shell("ulplab judge --json - " + arguments).record()["rows"][0];
}

TEST(JudgeCommand, AnOutputIsNotRoundedUnasked) {
  const std::string question = "map [19] [2] --ref 'pow(x,y)' --got 361.00000000000006";
  EXPECT_THAT(shell("ulplab judge " + question).err, HasSubstr("give --format f64"));
  EXPECT_EQ(first_row_of(question + " --format f64")["max_ulp"], 1);
  EXPECT_EQ(first_row_of(question + "@f32")["max_ulp"], 0);
  EXPECT_EQ(first_row_of("map [19]@f32 [2]@f32 --ref 'pow(x,y)' --got 361.00000000000006")["max_ulp"], 1);
}

TEST(JudgeCommand, InputsAndOutputsWhoseDigitsShowF64AreJudgedInIt) {
  const std::string question = "ulplab judge sum [1.000000000001,2] --json - --got ";
  const Finished right = shell(question + "3.000000000001");
  EXPECT_EQ(right.status, 0);
  EXPECT_EQ(shell(question + "3.000000000002").status, 1);
  ArrayFiles files;
  EXPECT_EQ(shell("ulplab verify " + files.write(".json", right.out)).status, 0);
}

using GpuJudgeCommand = GpuTest;

TEST_F(GpuJudgeCommand, NamesWhatCublasDoesInTf32) {
  SKIP_UNLESS_HOPPER();
  ArrayFiles files;
  const Scratch saved;
  const std::string factors = files.npy(spread_values(96UL * 512, 1), {96, 512}) + " " +
                              files.npy(spread_values(512UL * 80, 2), {512, 80});
  ASSERT_EQ(shell(fmt::format("ulplab matmul {} --device gpu --mode cublas-f32,cublas-tf32 --save {}",
                              factors, saved.path("")))
                .status,
            0);
  const Json record = shell(fmt::format("ulplab judge matmul {} --got {} --got {} --device gpu --json -",
                                        factors, saved.path("cublas-f32.npy"), saved.path("cublas-tf32.npy")))
                          .record();
  EXPECT_EQ(record["environment"]["device"], on_gpu.device.name());
  EXPECT_EQ(record["rows"][0]["verdict"], "pass");
  EXPECT_EQ(record["rows"][1]["verdict"], "fail");
  EXPECT_EQ(record["rows"][1]["details"]["causes"].at(0).value("format", ""), "tf32");
}

}  // namespace
}  // namespace ulplab::cli
