#include "experiments/judge/judge.hpp"

#include <cmath>

#include "experiments/judge/arguments.hpp"
#include "experiments/judge/standard.hpp"
#include "lab/names.hpp"
#include "tests/support/array_files.hpp"
#include "tests/support/random_formula.hpp"

namespace ulplab::judge {
namespace {

Json judged_rows(const std::string& arguments) {
  const Finished finished = shell("ulplab-judge --device cpu --json - " + arguments);
  EXPECT_EQ(finished.err, "") << arguments;
  return finished.record()["rows"];
}

std::string causes_in(const Json& row) {
  std::string text;
  for (const Json& match : row["details"]["matches"])
    text += fmt::format("{}: {}\n", match.value("kind", ""), match.value("name", ""));
  return text;
}

// Every operation, on seeded arrays.
std::vector<Options> every_operation(ArrayFiles& files, u64 n, double centre, double spread) {
  u64 key = 0;
  const auto array = [&](const Extents& shape) {
    return files.npy(spread_values(count_of(shape), ++key, centre, spread, f64), shape, f64);
  };
  std::vector<Options> all;
  for (const char* op : {"sum", "mean", "variance", "scan", "softmax", "logsumexp"})
    all.push_back({.operation = op, .inputs = {array({2, n, 3})}, .choices = {{"axis", {1}}}});
  all.push_back({"layernorm", {array({3, n}), array({n}), array({n})}});
  all.push_back({"rmsnorm", {array({3, n}), array({n})}});
  all.push_back({"dot", {array({3, n}), array({n})}});
  all.push_back({"matmul", {array({2, 3, n}), array({n, 5})}});
  all.push_back({.operation = "attention",
                 .inputs = {array({2, 3, 8}), array({n, 8}), array({n, 5}), array({n})},
                 .choices = {{"causal", n > 9}}});
  return all;
}

}  // namespace

TEST(JudgeCases, AMeanThatStalls) {
  ArrayFiles files;
  const Json row = judged_rows("mean --got 0.8388608 " + files.raw(std::vector<double>(20'000'000, 1)))[0];
  EXPECT_EQ(row["verdict"], "fail");
  EXPECT_EQ(row["details"]["diagnosis"], "poor");
  EXPECT_EQ(figure_value(row["worst"]["rounded"]), 1);
  EXPECT_EQ(causes_in(row), "bits: a serial f32 accumulator\n");
}

TEST(JudgeCases, AnF16Accumulator) {
  ArrayFiles files;
  const Json rows =
      judged_rows("sum --got 2048 --got 3000 " + files.npy(std::vector<double>(3000, 1), {3000}, f16));
  EXPECT_EQ(rows[0]["format"], "f16");
  EXPECT_EQ(rows[0]["details"]["diagnosis"], "impossible");
  EXPECT_THAT(causes_in(rows[0]), testing::StartsWith("bits: an f16 accumulator, serial\n"));
  EXPECT_EQ(rows[1]["verdict"], "pass");
}

TEST(JudgeCases, ADotProductInTf32) {
  const std::string arguments =
      "dot '[0.83899, 0.54414, 331420]' '[2274500, -4116000, 1]' --got 22.5 --got 22.59375";
  EXPECT_EQ(shell("ulplab judge " + arguments).status, 0);
  EXPECT_EQ(shell("ulplab judge " + arguments + " --got 1078").status, 1);
  const Json rows = judged_rows(arguments + " --got 1078 --got 218");
  EXPECT_NEAR(std::stod(rows[0]["worst"]["exact"].get<std::string>()), 22.530837059, 1e-9);
  EXPECT_NEAR(rows[0]["details"]["condition"].get<double>(), 2e5, 2e3);
  EXPECT_THAT(causes_in(rows[1]), HasSubstr("bits: a serial f32 accumulator\n"));
  EXPECT_THAT(causes_in(rows[2]), testing::StartsWith("bits: inputs rounded to the nearest TF32\n"));
  EXPECT_THAT(causes_in(rows[2]), Not(HasSubstr("truncated")));
  EXPECT_THAT(causes_in(rows[3]), testing::StartsWith("bits: inputs truncated to TF32\n"));
}

TEST(JudgeCases, TwoSquareRoots) {
  const Json rows =
      judged_rows("map 0.5158079862594604 --ref 'sqrt(x)' --got 0.718197762966156 --got 0.7181977033615112");
  EXPECT_NEAR(rows[0]["max_ulp"].get<double>(), 0.473, 5e-4);
  EXPECT_NEAR(rows[1]["max_ulp"].get<double>(), 0.527, 5e-4);
  EXPECT_EQ(rows[0]["misrounded"], 0);
  EXPECT_EQ(rows[1]["misrounded"], 1);
}

TEST(JudgeCases, AToleranceThatAcceptsZeros) {
  ArrayFiles files;
  const std::string zeros = files.raw(std::vector<double>(393216));
  const Json row = judged_rows(fmt::format("softmax {0} --got {0} --rtol 1e-2 --atol 1e-2", zeros))[0];
  EXPECT_NEAR(figure_value(row["max_abs"]), 2.54313151e-6, 1e-14);
  EXPECT_EQ(row["verdict"], "fail");
  EXPECT_THAT(causes_in(row), testing::StartsWith("bits: all zeros\n"));
  EXPECT_EQ(row["details"]["tolerance"]["audit"], "too_loose");
  EXPECT_EQ(row["details"]["tolerance"]["accepts"][0], "all zeros");
}

TEST(Judge, FollowsNumPysAxesAndBatches) {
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

// The oracle shares no code with the product.
TEST(Judge, MeasuresWhatPlainArithmeticInManyBitsDoes) {
  ArrayFiles files;
  constexpr size_t n = 23;
  for (const Format format : {f64, f32, f16}) {
    const std::vector<double> x = spread_values(n, 5, 1, 9, format);
    Plain powers = 0;
    Plain mean = 0;
    Plain squares = 0;
    Plain weighted = 0;
    for (const double value : x) {
      powers += exp(Plain(value));
      weighted += exp(Plain(value)) * value;
      mean += Plain(value) / n;
      squares += Plain(value) * value / n;
    }
    Plain variance = squares - (mean * mean);
    const std::string list = files.npy(x, {n}, format);
    const std::string column = files.npy(x, {n, 1}, format);
    using Result = std::function<Plain(double)>;
    for (const auto& [arguments, count, result] : std::vector<std::tuple<std::string, u64, Result>>{
             {"softmax " + list, n, [&](double v) { return exp(Plain(v)) / powers; }},
             {"layernorm " + list, n, [&](double v) { return (v - mean) / sqrt(variance + 1e-5); }},
             {"rmsnorm " + list, n, [&](double v) { return v / sqrt(squares + 1e-5); }},
             {"map --ref 'x / (1 + exp(-x))' " + list, n, [](double v) { return v / (1 + exp(-Plain(v))); }},
             {"logsumexp " + list, 1, [&](double) { return log(powers); }},
             {"variance " + list, 1, [&](double) { return variance; }},
             {fmt::format("attention {0} {1} {1}", files.npy({1}, {1, 1}, format), column), 1,
              [&](double) { return weighted / powers; }}}) {
      std::vector<double> got(count);
      double most = 0;
      u64 misrounded = 0;
      for (size_t i = 0; i < count; ++i) {
        const Plain truth = result(x[i]);
        const double nearest = round_to(format, truth.convert_to<double>()).value;
        got[i] = round_to(format, nearest + (ulp(format, nearest) * (i % 3 == 0 ? 1 : 0))).value;
        most = larger(
            most, Plain(abs(got[i] - truth) / ulp(format, truth.convert_to<double>())).convert_to<double>());
        misrounded += static_cast<u64>(got[i] != nearest);
      }
      const Json row = judged_rows(arguments + " --got " + files.npy(got, {count}, format))[0];
      EXPECT_NEAR(row["max_ulp"].get<double>(), most, 1e-9) << arguments;
      EXPECT_EQ(row["misrounded"], misrounded) << arguments;
    }
  }
}

TEST(Judge, TheScreenHoldsTheTruthAndTheMarksHoldEveryHonestOrder) {
  ArrayFiles files;
  for (const auto& [format, n, centre, spread] : {std::tuple(f32, 3, 0.0, 30.0),
                                                  {f32, 150, 100, 1},
                                                  {f64, 40, 0, 1e3},
                                                  {bf16, 70, 0, 2},
                                                  {f32, 9, 0, 1e-20}}) {
    const Settings settings{.format = format};
    for (const Options& options : every_operation(files, n, centre, spread)) {
      SCOPED_TRACE(fmt::format("{} in {}, n = {}", options.operation, name_of(format), n));
      const auto posed = pose(options, settings);
      Standard standard(*posed->problem, format, {}, settings);
      const u64 width = posed->problem->placement.width;
      Decider decider;
      for (size_t k = 0; k < standard.sample.size(); ++k) {
        const Known& known = standard.truth[k];
        u64 cost = 0;
        if (k % width == 0) decider = posed->problem->decider(k / width);
        const Wide precise = precise_truth(decider, k % width, known.truth.high, cost);
        ASSERT_LE(magnitude((precise.high - known.truth.high) + (precise.low - known.truth.low)),
                  precise.radius + known.truth.radius);
        for (size_t recipe = 0; recipe < standard.recipes.size(); ++recipe) {
          if (!standard.recipes[recipe].honest) continue;
          // By the model alone, so that no replay vouches for itself.
          ASSERT_LE(error_from(known, format, (*standard.sample.results(recipe))[k]),
                    allowed_error(known, format))
              << standard.recipes[recipe].name << " at " << k;
        }
      }
    }
  }
}

TEST(Judge, NamesFaultsThatWereWrittenApartFromItsReplays) {
  ArrayFiles files;
  constexpr size_t rows = 40;
  constexpr size_t n = 300;
  // Each row's result, from its sum of term(x) in f32, added from the end.
  using Term = std::function<float(float)>;
  const auto total = [](std::span<const double> row, const Term& term, size_t dropped = 0) {
    float sum = 0;
    for (size_t i = row.size() - dropped; i-- > 0;) sum += term(static_cast<float>(row[i]));
    return sum;
  };
  const Term itself = [](float v) { return v; };
  using Fault = std::function<double(std::span<const double>)>;
  for (const auto& [op, centre, spread, fault, cause] :
       std::vector<std::tuple<std::string, double, double, Fault, std::string>>{
           {"sum", 0, 1, [&](auto row) { return total(row, itself, 1); }, "size: the last element dropped\n"},
           {"sum", 0, 1, [&](auto row) { return total(row, itself, n % 32); },
            "size: the last tile of 12 elements dropped\n"},
           {"sum", 0, 1,
            [&](auto row) { return total(row, [](float v) { return round_to(bf16, v).value; }); },
            "inputs rounded to the nearest bf16\n"},
           {"sum", 0, 1e-39, [](auto) { return 0; }, "bits: subnormals flushed to zero\n"},
           {"variance", 1000, 1,
            [&](auto row) {
              return (total(row, [](float v) { return v * v; }) / n) - std::pow(total(row, itself) / n, 2.0F);
            },
            "size: the one-pass variance formula\n"},
           {"logsumexp", 100, 1,
            [&](auto row) { return std::log(total(row, [](float v) { return std::exp(v); })); },
            "without its maximum subtracted\n"}}) {
    const std::vector<double> x = spread_values(rows * n, 3, centre, spread);
    std::vector<double> got(rows);
    for (size_t row = 0; row < rows; ++row) got[row] = fault(std::span(x).subspan(row * n, n));
    const Json row =
        judged_rows(fmt::format("{} {} --axis 1 --got {}", op, files.npy(x, {rows, n}), files.raw(got)))[0];
    EXPECT_EQ(row["verdict"], "fail") << cause;
    EXPECT_THAT(causes_in(row), HasSubstr(cause));
  }
}

TEST(Judge, OneWrongElementOutsideTheSampleFailsAndMatchesNothing) {
  ArrayFiles files;
  const std::vector<double> x = spread_values(300000, 1, 5);
  std::vector<double> got = x;
  for (double& value : got) value = std::tanh(value / 4);
  got[31337] += 0.01;
  const std::string arguments =
      fmt::format("map {} --ref 'tanh(x / 4)' --got {}", files.raw(x), files.raw(got));
  const Json row = judged_rows(arguments)[0];
  EXPECT_LT(row["details"]["replayed"], 300000);
  EXPECT_EQ(row["details"]["beyond"], 1);
  EXPECT_EQ(row["bounds"][0]["index"], 31337);
  EXPECT_EQ(row["worst"]["index"], 31337);
  EXPECT_EQ(causes_in(row), "");
}

TEST(Judge, NoNanOrInfinityPassesUnnoticed) {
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

TEST(Judge, SaysWhenAStepLeavesTheRange) {
  const Finished finished = shell("ulplab judge rmsnorm '[1e30, 2e30]' --got '[0, 0]'");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, HasSubstr("a step overflows or underflows"));
}

TEST(Judge, AnErrorTooSmallToMeasureIsNoContradiction) {
  for (const char* arguments : {"logsumexp '[1e300, 1]' --got 1e300", "mean '[1e300, 1e-300]' --got 5e299"})
    EXPECT_LT(judged_rows(std::string(arguments) + " --format f64")[0]["max_ulp"].get<double>(), 1e-30);
}

TEST(Judge, AttentionOverEqualValuesIsDecided) {
  const Json row = judged_rows(
      "attention '[[0.3], [2]]' '[[1], [0.7], [-1]]' '[[1], [1], [1]]' --got '[0.99999994, 1]'")[0];
  EXPECT_EQ(row["undecided"], 0);
  EXPECT_EQ(row["max_ulp"], 0.5);
  EXPECT_EQ(row["misrounded"], 1);
}

TEST(Judge, BlamesNoFormatForAWrongElementOrRow) {
  ArrayFiles files;
  const std::vector<double> x = spread_values(2000, 1, 0, 1, bf16);
  const auto causes = [&](size_t first, size_t count, double factor) {
    std::vector<double> got(x.size());
    for (size_t i = 0; i < x.size(); ++i)
      got[i] = round_to(bf16, x[i] * 0.30078125 * (i >= first && i < first + count ? factor : 1)).value;
    return causes_in(
        judged_rows(fmt::format("matmul {} '[[0.30078125, 0], [0, 0.30078125]]' --format bf16 --got {}",
                                files.npy(x, {1000, 2}), files.raw(got)))[0]);
  };
  EXPECT_EQ(causes(700, 1, 1.05), "");
  EXPECT_EQ(causes(1998, 2, 0), "bits: the last row dropped and left at zero\n");
}

TEST(Judge, NamesAOnePassVarianceThatGoesNegative) {
  ArrayFiles files;
  constexpr size_t n = 256;
  const std::vector<double> x = spread_values(64 * n, 1, 1e4);
  std::vector<double> got = x;
  for (size_t first = 0; first < x.size(); first += n) {
    float mean = 0;
    float square = 0;
    for (size_t i = first + n; i-- > first;) {
      mean += static_cast<float>(x[i]) / n;
      square += static_cast<float>(x[i] * x[i]) / n;
    }
    for (double& value : std::span(got).subspan(first, n))
      value = (value - mean) / std::sqrt(square - (mean * mean) + 1e-5F);
  }
  const Json row =
      judged_rows(fmt::format("layernorm {} --got {}", files.npy(x, {64, n}), files.raw(got)))[0];
  EXPECT_NE(row["special_mismatches"], 0);
  EXPECT_THAT(causes_in(row), HasSubstr("one-pass"));
}

TEST(Judge, AMeanMayScaleItsTermsFirst) {
  ArrayFiles files;
  float mean = 0;
  for (int i = 0; i < 1000; ++i) mean += 1.0F / 1000;
  EXPECT_EQ(judged_rows(
                fmt::format("mean {} --got {}", files.raw(std::vector<double>(1000, 1)), mean))[0]["verdict"],
            "pass");
}

TEST(Judge, TakesTextAsPeopleHaveIt) {
  ArrayFiles files;
  EXPECT_EQ(judged_rows("softmax --got '[0.5, 0.5]' " + files.write(".txt", "3\n3\n"))[0]["verdict"], "pass");
  EXPECT_THAT(shell("ulplab judge softmax '[0, 1]' --got 'tensor([0.2689, 0.7311])'").out,
              HasSubstr("few digits"));
}

TEST(Judge, AuditsATolerance) {
  ArrayFiles files;
  const std::string x = files.npy(spread_values(2000, 2, 0, 3), {20, 100});
  const auto tolerance = [&](double rtol, double atol) {
    return judged_rows(
        fmt::format("softmax {0} --got {0} --rtol {1} --atol {2}", x, rtol, atol))[0]["details"]["tolerance"];
  };
  EXPECT_EQ(tolerance(1e-8, 0)["audit"], "too_tight");
  EXPECT_EQ(tolerance(0, 1e-3)["audit"], "too_loose");
  const Json suggested = tolerance(1e-5, 0);
  EXPECT_EQ(suggested["audit"], "sound");
  EXPECT_EQ(tolerance(suggested["rtol"], suggested["atol"])["audit"], "sound");
  // A serial sum errs by more than the last term, and a tree by less.
  std::vector<double> terms = spread_values(200'000, 3, 1);
  for (size_t last = 3999; last < terms.size(); last += 4000) terms[last] = 0.002;
  const Json sums =
      judged_rows(fmt::format("sum {} --axis 1 --atol 0.004 --got {}", files.npy(terms, {50, 4000}),
                              files.raw(std::vector<double>(50))));
  EXPECT_EQ(sums[0]["details"]["tolerance"]["audit"], "both");
  // Rounding is larger than the last term.
  const Json cancelling =
      judged_rows("sum '[1e8, 3, -1e8, 50, 0.01]' --got 53 --atol 40")[0]["details"]["tolerance"];
  EXPECT_EQ(cancelling["separable"], false);
  EXPECT_EQ(cancelling["rtol"], nullptr);
  EXPECT_EQ(cancelling["audit"], "too_loose");
}

TEST(Judge, ASolutionNeedsASmallResidualAndAMatrixThatHasOne) {
  const std::string system = "solve '[[1, 1], [1, 1.0000001]]' '[2, 2]' ";
  EXPECT_EQ(judged_rows(system + "--got '[1, 1]'")[0]["verdict"], "pass");
  EXPECT_EQ(judged_rows(system + "--got '[2, 0.1]'")[0]["details"]["diagnosis"], "poor");
  EXPECT_THAT(causes_in(judged_rows("solve '[[1e-8, 1], [1, 1]]' '[1, 2]' --got '[0, 1]'")[0]),
              HasSubstr("bits: elimination without pivoting"));
  const Finished singular = shell("ulplab judge solve '[[4, 4], [12, 12]]' '[1, 2]' --got '[0, 1]' --json -");
  EXPECT_EQ(singular.status, 1);
  EXPECT_EQ(singular.record()["rows"][0]["details"]["status"], "singular");
}

TEST(Judge, KeepsEachOutputsOrderAndFormat) {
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

TEST(Judge, RefusesWithTheCause) {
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

TEST(Judge, ItsRecordIsTheSameOnAnyThreadsAndVerifies) {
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

using GpuJudge = GpuTest;

TEST_F(GpuJudge, GivesTheHostsBitsInTheScreenAndInEveryReplay) {
  ArrayFiles files;
  for (const auto& [format, n] : {std::pair(f32, 5000), {f64, 37}, {bf16, 300}, {f16, 1}}) {
    const Settings host{.format = format};
    on_gpu.format = format;
    for (const Options& options : every_operation(files, n, 0.5, 3)) {
      SCOPED_TRACE(options.operation + " in " + name_of(format));
      const auto here = pose(options, host);
      const auto there = pose(options, on_gpu);
      ASSERT_TRUE(there->problem->on_gpu);
      Standard expected(*here->problem, format, {}, host);
      Standard found(*there->problem, format, {}, on_gpu);
      for (size_t k = 0; k < here->problem->placement.size(); ++k) {
        using Words = std::array<u64, 5>;
        ASSERT_EQ(std::bit_cast<Words>(found.truth[k]), std::bit_cast<Words>(expected.truth[k])) << k;
      }
      for (size_t recipe = 0; recipe < expected.recipes.size(); ++recipe) {
        ASSERT_THAT(values_of(*found.sample.results(recipe)),
                    testing::Pointwise(testing::Truly([](const auto& pair) {
                                         const auto [a, b] = pair;
                                         return a == b || (is_nan(a) && is_nan(b));
                                       }),
                                       values_of(*expected.sample.results(recipe))))
            << expected.recipes[recipe].name;
      }
    }
  }
}

TEST_F(GpuJudge, NamesWhatCublasDoesInTf32) {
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
  EXPECT_THAT(record["rows"][1]["details"]["matches"][0].value("name", ""), HasSubstr("TF32"));
}

}  // namespace ulplab::judge
