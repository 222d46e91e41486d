#include "tests/support/array_files.hpp"
#include "tests/support/judged.hpp"

namespace ulplab::cli {
namespace {

Finished judge_on_cpu(const std::string& arguments) {
  return shell("ulplab judge " + arguments + " --device cpu");
}

void expect_statuses(std::initializer_list<std::pair<std::string, int>> cases) {
  for (const auto& [arguments, status] : cases) {
    const Finished finished = judge_on_cpu(arguments);
    EXPECT_EQ(finished.status, status) << arguments << "\n" << finished.out << finished.err;
  }
}

constexpr const char* two_keys = "attention '[[1]]' '[[1],[2]]' '[[1],[2]]' ";

TEST(JudgeVerdict, GarbageNeverPasses) {
  expect_statuses({{"layernorm '[1,1,1,1]@bf16' --got '[1,1,1,1]'", 1},
                   {"softmax '[0,-1.7976931348623157e308]@f64' --got '[7,-3]'", 1},
                   {"map '[19]' '[2]' --ref 'pow(x,y)' --format f64 --got 361.0000000000023", 1},
                   {"log_softmax '[10000,10000]' --got '[-0.693359375,-0.693359375]'", 1}});
  EXPECT_THAT(judge_on_cpu(std::string(two_keys) + "'[[-3.4e38,-3.4e38]]' --got 1e30").status,
              testing::AnyOf(1, 4));
}

TEST(JudgeVerdict, NoPowerNoPass) {
  ArrayFiles files;
  const auto array = [&](u64 key, double centre) {
    return files.npy(spread_values(512, key, centre, 1, bf16), {8, 64});
  };
  const std::string question =
      fmt::format("attention {} {} {} --format bf16 --got ", array(1, 100), array(2, 100), array(3, 0));
  EXPECT_NE(judge_on_cpu(question + files.npy(std::vector<double>(512, 1000), {8, 64})).status, 0);
  const Finished zeros = judge_on_cpu(question + files.npy(std::vector<double>(512), {8, 64}));
  EXPECT_EQ(zeros.status, 4);
  EXPECT_THAT(zeros.out, HasSubstr("this data cannot tell"));
}

TEST(JudgeVerdict, WhatHardwareAndLibrariesGivePasses) {
  const std::string fp8 = "dot '[256,1,1,1]@e4m3' '[256,1,1,1]@e4m3' --got 65536@f32";
  expect_statuses({{fp8, 0},
                   {fp8 + " --accumulate f32", 1},
                   {"attention '[[1]]@f16' '[[0],[-18]]@f16' '[[0],[60000]]@f16' --got 0@f16", 0},
                   {"solve '[[1e30]]' '[1e-12]' --got 1e-42", 0},
                   {"log_softmax '[10000,10000]' --got '[-0.6931472,-0.6931472]' --like rounded", 0}});
}

TEST(JudgeVerdict, AttentionHasPyTorchsConventionsAndOthersByOption) {
  const std::string keys = two_keys;
  const std::string hidden = keys + "'[[-inf,-inf]]' --got ";
  const std::string heads = "attention '[[[0]],[[0]],[[0]],[[0]]]' '[[[1]],[[1]]]' '[[[3]],[[5]]]' --got ";
  expect_statuses({{hidden + "0", 0},
                   {hidden + "nan", 0},
                   {hidden + "0 --masked-rows nan", 1},
                   {hidden + "nan --masked-rows zero", 1},
                   {keys + "--causal --got 1.7310586", 1},
                   {keys + "--causal --causal-align bottom-right --got 1.7310586", 0},
                   {keys + "'[[False,True]]' --got 2", 0},
                   {keys + "'[[False,False]]' --got 1.7310586", 1},
                   {keys + "--window 1 --got 1", 0},
                   {keys + "--softcap 1 --got 1.5504363", 0},
                   {heads + "'[3,3,5,5]'", 0},
                   {heads + "'[3,5,3,5]'", 1}});
  EXPECT_THAT(judge_on_cpu(hidden + "0").out, HasSubstr("--masked-rows zero"));
  EXPECT_THAT(judge_on_cpu(keys + "--causal --got 1.7310586").out,
              HasSubstr("a diagonal at the bottom right"));
}

TEST(JudgeVerdict, LinearAndCrossEntropy) {
  const std::string loss = "cross_entropy '[[0,0],[0,1],[5,5]]' '[1,0,-100]' --got ";
  expect_statuses(
      {{"linear '[[1,2]]' '[[1,0],[3,4],[0,0]]' '[10,20,30]' --got '[[11,31,30]]' --like rounded", 0},
       {loss + "'[0.6931472,1.3132617,0]'", 0},
       {loss + "1.0032045", 0},
       {loss + "2.006409", 1},
       {loss + "2.006409 --reduction sum", 0},
       {"cross_entropy '[[0,0]]' '[2]' --got 1", 2}});
}

TEST(JudgeVerdict, TheGradeIsTheBestThatIsMetAndLikeDemandsOne) {
  ArrayFiles files;
  constexpr u64 count = 4096;
  const std::vector<double> x = spread_values(count, 1, 0, 1, bf16);
  const std::vector<double> y = spread_values(count, 2, 0, 1, bf16);
  const std::string question = fmt::format("formula --ref 'x * y + x / 3' x={} y={} --format bf16 --got ",
                                           files.npy(x, {count}), files.npy(y, {count}));
  const auto output = [&](Format steps) {
    std::vector<double> got(count);
    const auto in = [](Format format, double value) { return round_to(format, value).value; };
    for (u64 i = 0; i < count; ++i) got[i] = in(bf16, in(steps, x[i] * y[i]) + in(steps, x[i] / 3));
    return question + files.npy(got, {count});
  };
  const Finished eager = judge_on_cpu(output(bf16));
  EXPECT_THAT(eager.out, testing::MatchesRegex(
                             "pass: [^\n]* is as accurate as the reference run step by step [^\n]*\n"));
  const Json row = judge_on_cpu(output(bf16) + " --like fused --json -").record()["rows"][0];
  EXPECT_EQ(row["verdict"], "fail");
  EXPECT_EQ(row["details"]["grade"], "eager");
  expect_statuses(
      {{output(f32) + " --like fused", 0}, {output(e4m3), 1}, {output(bf16) + " --like rounded", 1}});
}

TEST(JudgeVerdict, AFailureThatADeclaredChoiceExplainsSaysSo) {
  ArrayFiles files;
  const std::vector<double> a = spread_values(64UL * 32, 1);
  const std::vector<double> b = spread_values(32, 2);
  std::vector<double> got(64);
  for (size_t i = 0; i < a.size(); ++i)
    got[i / 32] += round_to(tf32, a[i]).value * round_to(tf32, b[i % 32]).value;
  const std::string question =
      fmt::format("matmul {} {} --got {}", files.npy(a, {64, 32}), files.npy(b, {32}), files.npy(got, {64}));
  EXPECT_THAT(judge_on_cpu(question).out, HasSubstr("It passes with --operands tf32"));
  expect_statuses({{question, 1}, {question + " --operands tf32", 0}});
}

TEST(JudgeFormula, HasNumPysMeaning) {
  for (const auto& [text, got] : std::vector<std::pair<std::string, std::string>>{
           {"x @ x.T", "[[14,32],[32,77]]"},
           {"h = x - mean(x, -1); h * h", "[[1,0,1],[1,0,1]]"},
           {"sum(x, axis=0, keepdims=false) ** 2", "[25,49,81]"},
           {"where(x > 2 & x != 5, x, -x)", "[[-1,-2,3],[4,-5,6]]"},
           {"amax(x, 1) - amin(x)", "[2,5]"},
           {"cumsum(reshape(x, -1, 2), 0)", "[[1,2],[4,6],[9,12]]"},
           {"var(x, 1, ddof=1) + sum(softmax(x), -1)", "[2,2]"},
           {"-x ** 2 + clamp(x, 2, 4)", "[[1,-2,-6],[-12,-21,-32]]"}}) {
    const Finished finished = judge_on_cpu(
        fmt::format("formula --ref '{}' x='[[1.,2,3],[4,5,6]]' --like rounded --got '{}'", text, got));
    EXPECT_EQ(finished.status, 0) << text << finished.out << finished.err;
  }
}

TEST(JudgeFormula, RefusesWithTheCause) {
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--ref 'x + z'", "column 5: no array is named 'z'"},
           {"--ref 'x @ x'", "2 by 3 cannot multiply 2 by 3"},
           {"--ref 'x ^ 2'", "write **"},
           {"--ref 'max(x, -1)'", "amax(x, -1)"},
           {"--ref 'sum(x, 2)'", "no axis 2"},
           {"--ref 'frob(x)'", "no function 'frob'"},
           {"--ref '-1 < x < 1'", "chain of comparisons"},
           {"--ref 'h = x * 2\n + x'", "'h' is never used"},
           {"--ref 'h = x; h = x * x; h'", "column 1: 'h' is never used"},
           {"--ref 'x + iota(-1)'", "at least 1"},
           {"--ref 'x + gather(x, i)' i=-1", "from 0 to 5"},
           {"--ref 'x + gather(x, i)' i=6", "from 0 to 5"},
           {"--ref 'put(x, i, 0)' i=1.5", "from 0 to 5"},
           {"--ref x y=1", "does not use the array 'y'"},
           {"--ref x 1", "needs its name"},
           {"--ref x --like best", "fused"},
           {"--ref 'x + x' --work-limit 10", "raise --work-limit"}}) {
    const Finished finished =
        judge_on_cpu("formula x='[[1,2,3],[4,5,6]]' " + arguments + " --got '[[1,2,3],[4,5,6]]'");
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace ulplab::cli
