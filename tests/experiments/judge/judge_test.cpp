#include "experiments/judge/judge.hpp"

#include <cmath>

#include "experiments/judge/question.hpp"
#include "lab/names.hpp"
#include "tests/support/judged.hpp"
#include "tests/support/random_formula.hpp"

namespace ulplab::judge {
namespace {

// Every operation, on seeded arrays.
std::vector<Options> every_operation(u64 n, double centre, double spread) {
  u64 key = 0;
  const auto array = [&](const Extents& shape) {
    return input_of(spread_values(count_of(shape), ++key, centre, spread, f64), shape, f64);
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

Input zeros_for(const Options& options, Format format) {
  const Setup setup = set_up(options, {});
  const Extents shape = check(options).problem_for(setup.question)->shapes[0];
  return input_of(std::vector<double>(count_of(shape)), shape, format);
}

}  // namespace

TEST(JudgeCases, AMeanThatStalls) {
  const Json row = judged({"mean", {input_of(std::vector<double>(20'000'000, 1))}, {pasted("0.8388608")}});
  EXPECT_EQ(row["verdict"], "fail");
  EXPECT_EQ(row["details"]["diagnosis"], "poor");
  EXPECT_EQ(figure_value(row["worst"]["rounded"]), 1);
  EXPECT_EQ(causes_in(row), "bits: a serial f32 accumulator\n");
}

TEST(JudgeCases, AnF16Accumulator) {
  const Json rows = timeless_rows(run({"sum",
                                       {input_of(std::vector<double>(3000, 1), {3000}, f16)},
                                       {pasted("2048@f16"), pasted("3000@f16")}},
                                      {}));
  EXPECT_EQ(rows[0]["format"], "f16");
  EXPECT_EQ(rows[0]["details"]["diagnosis"], "impossible");
  EXPECT_THAT(causes_in(rows[0]), testing::StartsWith("bits: an f16 accumulator, serial\n"));
  EXPECT_EQ(rows[1]["verdict"], "pass");
}

TEST(JudgeCases, AToleranceThatAcceptsZeros) {
  const Input zeros = input_of(std::vector<double>(393216));
  const Json row = judged(
      {.operation = "softmax", .inputs = {zeros}, .outputs = {zeros}, .tolerance = Tolerance{1e-2, 1e-2}});
  EXPECT_NEAR(figure_value(row["max_abs"]), 2.54313151e-6, 1e-14);
  EXPECT_EQ(row["verdict"], "fail");
  EXPECT_THAT(causes_in(row), testing::StartsWith("indexing: as if the result were left at zero\n"));
  EXPECT_EQ(row["details"]["matches"][0]["name"], "all zeros");
  EXPECT_EQ(row["details"]["tolerance"]["audit"], "too_loose");
  EXPECT_EQ(row["details"]["tolerance"]["accepts"][0], "all zeros");
}

// The oracle shares no code with the product.
TEST(Judge, MeasuresWhatPlainArithmeticInManyBitsDoes) {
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
    const Input list = input_of(x, {n}, format);
    const Input column = input_of(x, {n, 1}, format);
    using Result = std::function<Plain(double)>;
    for (auto [options, count, result] : std::vector<std::tuple<Options, u64, Result>>{
             {{"softmax", {list}}, n, [&](double v) { return exp(Plain(v)) / powers; }},
             {{"layernorm", {list}}, n, [&](double v) { return (v - mean) / sqrt(variance + 1e-5); }},
             {{"rmsnorm", {list}}, n, [&](double v) { return v / sqrt(squares + 1e-5); }},
             {{"map", {list}, {}, {{"ref", "x / (1 + exp(-x))"}}},
              n,
              [](double v) { return v / (1 + exp(-Plain(v))); }},
             {{"logsumexp", {list}}, 1, [&](double) { return log(powers); }},
             {{"variance", {list}}, 1, [&](double) { return variance; }},
             {{"attention", {input_of({1}, {1, 1}, format), column, column}}, 1, [&](double) {
                return weighted / powers;
              }}}) {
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
      options.outputs = {input_of(got, {count}, format)};
      const Json row = judged(options);
      EXPECT_NEAR(row["max_ulp"].get<double>(), most, 1e-9) << options.operation;
      EXPECT_EQ(row["misrounded"], misrounded) << options.operation;
    }
  }
}

// The limits come from noise alone, so no recipe vouches for itself.
TEST(Judge, TheLimitsHoldEveryConformingRecipe) {
  for (const auto& [format, n, centre, spread] : {std::tuple(f32, 3, 0.0, 30.0),
                                                  {f32, 150, 100, 1},
                                                  {f64, 40, 0, 1e3},
                                                  {bf16, 70, 0, 2},
                                                  {f32, 9, 0, 1e-20}}) {
    for (Options options : every_operation(n, centre, spread)) {
      SCOPED_TRACE(fmt::format("{} in {}, n = {}", options.operation, name_of(format), n));
      options.outputs = {zeros_for(options, format)};
      const Json honest = run(options, {.format = format}).rows[0].details["honest"];
      EXPECT_FALSE(honest.empty());
      for (const Json& recipe : honest) EXPECT_LE(figure_value(recipe["share"]), 1) << recipe["name"];
    }
  }
}

TEST(Judge, SlicesGiveTheFiguresOfTheWhole) {
  for (Options options : every_operation(200, 0.5, 3)) {
    if (options.operation != "softmax" && options.operation != "attention" &&
        options.operation != "layernorm")
      continue;
    if (options.operation == "softmax")
      options = {"softmax", {input_of(spread_values(1800, 1), {3, 3, 200})}};
    options.outputs = {zeros_for(options, f32)};
    const Row whole = run(options, {.format = f32}).rows[0];
    options.choices["memory"] = 100'000;
    const Row sliced = run(options, {.format = f32}).rows[0];
    for (const char* key : {"max_ulp", "max_abs", "misrounded", "worst"})
      EXPECT_EQ(as_json(sliced)[key], as_json(whole)[key]) << options.operation << key;
    EXPECT_NEAR(figure_value(sliced.details["honest_share"]) / figure_value(whole.details["honest_share"]), 1,
                1e-6);
    options.choices["memory"] = 100;
    EXPECT_THROW(run(options, {}), InputError);
  }
}

TEST(Judge, NamesFaultsThatWereWrittenApartFromItsReplays) {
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
           {"sum", 0, 1, [&](auto row) { return total(row, itself, 1); },
            "the last term of sum(X) were dropped\n"},
           {"sum", 0, 1, [&](auto row) { return total(row, itself, n % 32); },
            "the last 12 terms of sum(X) were dropped\n"},
           {"sum", 0, 1,
            [&](auto row) { return total(row, [](float v) { return round_to(bf16, v).value; }); },
            "X were rounded to bf16\n"},
           {"sum", 0, 1e-39, [](auto) { return 0; }, "subnormal numbers were flushed to zero\n"},
           {"variance", 1000, 1,
            [&](auto row) {
              return (total(row, [](float v) { return v * v; }) / n) - std::pow(total(row, itself) / n, 2.0F);
            },
            "size: the one-pass variance formula\n"},
           {"logsumexp", 100, 1,
            [&](auto row) { return std::log(total(row, [](float v) { return std::exp(v); })); },
            "overflow: as if amax(X) were not subtracted"}}) {
    const std::vector<double> x = spread_values(rows * n, 3, centre, spread);
    std::vector<double> got(rows);
    for (size_t row = 0; row < rows; ++row) got[row] = fault(std::span(x).subspan(row * n, n));
    const Json row = judged({op, {input_of(x, {rows, n})}, {input_of(got)}, {{"axis", {1}}}});
    EXPECT_EQ(row["verdict"], "fail") << cause;
    EXPECT_THAT(causes_in(row), HasSubstr(cause));
  }
}

TEST(Judge, OneWrongElementOutsideTheSampleFailsAndMatchesNothing) {
  const std::vector<double> x = spread_values(300000, 1, 5);
  std::vector<double> got = x;
  for (double& value : got) value = std::tanh(value / 4);
  got[31337] += 0.01;
  const Json row = judged({"map", {input_of(x)}, {input_of(got)}, {{"ref", "tanh(x / 4)"}}});
  EXPECT_LT(row["details"]["replayed"], 300000);
  EXPECT_EQ(row["details"]["beyond"], 1);
  EXPECT_EQ(row["bounds"][0]["index"], 31337);
  EXPECT_EQ(row["worst"]["index"], 31337);
  EXPECT_EQ(causes_in(row), "");
}

TEST(Judge, BlamesNoFormatForAWrongElementOrRow) {
  const std::vector<double> x = spread_values(2000, 1, 0, 1, bf16);
  const auto causes = [&](size_t first, size_t count, double factor) {
    std::vector<double> got(x.size());
    for (size_t i = 0; i < x.size(); ++i)
      got[i] = round_to(bf16, x[i] * 0.30078125 * (i >= first && i < first + count ? factor : 1)).value;
    return causes_in(
        judged({"matmul",
                {input_of(x, {1000, 2}, bf16), pasted("[[0.30078125, 0], [0, 0.30078125]]", bf16)},
                {input_of(got, {1000, 2}, bf16)}}));
  };
  EXPECT_EQ(causes(700, 1, 1.05), "");
  EXPECT_EQ(causes(1998, 2, 0), "indexing: as if the result were left at zero, in row 999\n");
}

TEST(Judge, NamesAOnePassVarianceThatGoesNegative) {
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
  const Json row = judged({"layernorm", {input_of(x, {64, n})}, {input_of(got, {64, n})}});
  EXPECT_NE(row["special_mismatches"], 0);
  EXPECT_THAT(causes_in(row), HasSubstr("one-pass"));
}

TEST(Judge, AMeanMayScaleItsTermsFirst) {
  float mean = 0;
  for (int i = 0; i < 1000; ++i) mean += 1.0F / 1000;
  EXPECT_EQ(judged({"mean", {input_of(std::vector<double>(1000, 1))}, {input_of({mean})}})["verdict"],
            "pass");
}

TEST(Judge, AuditsATolerance) {
  const Input x = input_of(spread_values(2000, 2, 0, 3), {20, 100});
  const auto tolerance = [&](double rtol, double atol) {
    return judged({.operation = "softmax",
                   .inputs = {x},
                   .outputs = {x},
                   .tolerance = Tolerance{rtol, atol}})["details"]["tolerance"];
  };
  EXPECT_EQ(tolerance(1e-8, 0)["audit"], "too_tight");
  EXPECT_EQ(tolerance(0, 1e-3)["audit"], "too_loose");
  const Json suggested = tolerance(1e-5, 0);
  EXPECT_EQ(suggested["audit"], "sound");
  EXPECT_EQ(tolerance(suggested["rtol"], suggested["atol"])["audit"], "sound");
  // A serial sum errs by more than the last term, and a tree by less.
  std::vector<double> terms = spread_values(200'000, 3, 1);
  for (size_t last = 3999; last < terms.size(); last += 4000) terms[last] = 0.002;
  const Json sums = judged({"sum",
                            {input_of(terms, {50, 4000})},
                            {input_of(std::vector<double>(50))},
                            {{"axis", {1}}},
                            {},
                            Tolerance{0, 0.004}});
  EXPECT_EQ(sums["details"]["tolerance"]["audit"], "both");
  // Rounding is larger than the last term.
  const Json cancelling = judged({.operation = "sum",
                                  .inputs = {pasted("[1e8, 3, -1e8, 50, 0.01]")},
                                  .outputs = {pasted("53")},
                                  .tolerance = Tolerance{0, 40}})["details"]["tolerance"];
  EXPECT_EQ(cancelling["separable"], false);
  EXPECT_EQ(cancelling["rtol"], nullptr);
  EXPECT_EQ(cancelling["audit"], "too_loose");
}

using GpuJudge = GpuTest;

TEST_F(GpuJudge, GivesTheHostsFigures) {
  for (const auto& [format, n] : {std::pair(f32, 5000), {f64, 37}, {bf16, 300}, {f16, 1}}) {
    on_gpu.format = format;
    for (Options options : every_operation(n, 0.5, 3)) {
      SCOPED_TRACE(options.operation + " in " + name_of(format));
      options.outputs = {zeros_for(options, format)};
      const Record there = run(options, on_gpu);
      ASSERT_EQ(there.environment["device"], on_gpu.device.name());
      const Json found = as_json(there.rows[0]);
      const Json expected = as_json(run(options, {.format = format}).rows[0]);
      for (const char* key : {"misrounded", "verdict"}) EXPECT_EQ(found[key], expected[key]) << key;
      const auto expect_near = [](const Json& a, const Json& b, double share) {
        if (a != b) {
          EXPECT_NEAR(figure_value(a) / figure_value(b), 1, share);
        }
      };
      expect_near(found["max_abs"], expected["max_abs"], 1e-9);
      expect_near(found["details"]["honest_share"], expected["details"]["honest_share"], 0.25);
    }
  }
}

}  // namespace ulplab::judge
