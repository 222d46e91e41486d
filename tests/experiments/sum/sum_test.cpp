#include "experiments/sum/sum.hpp"

#include "experiments/sum/choices.hpp"
#include "experiments/sum/runs.hpp"
#include "lab/generate.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab::sum {
namespace {

using Rows = std::map<std::string, Row>;

Rows rows_of(const Options& options, const Settings& settings = {}) {
  Rows rows;
  for (const Row& row : run(options, settings).rows) rows[row.subject] = row;
  return rows;
}

double got(const Rows& rows, const std::string& name) {
  return rows.at(name).worst.value_or(Witness{.got = quiet_nan()}).got;
}

Settings in(Format format, Settings settings = {}) {
  settings.format = format;
  return settings;
}

// Every operation, format and generator. An overflow is outside the bounds' reach, and must be one.
void expect_bounds_to_hold(const Settings& settings, const std::vector<u64>& sizes) {
  size_t judged = 0;
  for (const auto& [format, accumulator] :
       {std::pair(f64, f64), {f32, f32}, {f16, f16}, {bf16, bf16}, {bf16, f32}, {f32, f64}}) {
    for (const char* operation : {"sum", "mean", "dot", "variance", "scan"}) {
      Options options{.operation = operation, .accumulate = accumulator, .sizes = sizes};
      if (options.operation != "variance") options.conditions = {1e6};
      for (const Generator& generator : generators) {
        if (generator.value != nullptr || !options.conditions.empty())
          options.generators.emplace_back(generator.name);
      }
      for (const Row& row : run(options, in(format, settings)).rows) {
        if (row.skipped || (format == f16 && row.special_mismatches > 0) ||
            (row.subject == "kahan" && row.bounds.empty()))
          continue;
        ASSERT_EQ(row.verdict(), Verdict::pass) << row.subject << " " << name_of(format) << " " << row.params;
        ++judged;
      }
    }
  }
  EXPECT_GT(judged, 1700 * sizes.size());
}

// Subnormals, the whole range, partial sums that overflow, and the values that are not numbers.
void expect_exact_on_anything(const Settings& settings) {
  for (u64 trial = 0; trial < 120; ++trial) {
    const Format format = std::array{f64, f32, f16, bf16}[trial % 4];
    const size_t half = 1 + (trial * trial % 700);
    Array x(format, (2 * half) + 3);
    for (size_t i = 0; i < half; ++i) {
      x.set(i, trial % 5 == 0 ? format.max_finite() : random_value(format, trial, i));
      x.set(half + i, trial % 7 == 0 ? x[i] / (x[i] == 0 ? 1 : x[i]) : -x[i]);
    }
    const std::array last{
        format.min_subnormal(), 1.0, format.unit_roundoff(), -0.0, infinity(), -infinity(), quiet_nan()};
    for (size_t i = 0; i < 3; ++i) x.set((2 * half) + i, last[((trial / 4) + i) % (trial < 90 ? 4 : 7)]);
    for (const Operation operation : {Operation::sum, Operation::mean, Operation::dot}) {
      const Problem problem(
          operation, shuffled(x, 1),
          operation == Operation::dot ? std::optional(shuffled(x, trial % 2)) : std::nullopt);
      const Row row = rows_for(problem, {.algorithms = {"exact"}}, settings)[0];
      ASSERT_EQ(row.verdict(), Verdict::pass) << trial;
      ASSERT_EQ(row.wrong_zero_signs, 0) << trial;
    }
  }
}

}  // namespace

TEST(Sum, EveryProvenBoundHoldsOnSeededData) { expect_bounds_to_hold({}, {1, 2, 3, 37, 300}); }

TEST(Sum, TheExactSumIsMpfrsOnAnyInput) { expect_exact_on_anything({}); }

TEST(Sum, AResultJustBeyondItsBoundFails) {
  const Problem problem(Operation::sum, Array::of(f32, std::vector<double>(8, 1)), std::nullopt);
  // The tree's bound is 3 u 8, or 1.5 steps above 8.
  for (const auto& [steps, verdict] : {std::pair(1, Verdict::pass), {2, Verdict::fail}}) {
    Runs judge(problem, chosen_algorithms(Operation::sum, {"tree"})[0], f32);
    judge.add({.value = 8 + (steps * 0x1p-20)});
    Row row;
    judge.finish({}, row);
    EXPECT_EQ(row.verdict(), verdict);
  }
}

TEST(Sum, OneWrongPrefixOfAScanIsCaughtAtItsIndex) {
  const Problem problem(Operation::scan, Array::of(f32, std::vector<double>(10000, 1)), std::nullopt);
  const Algorithm algorithm = chosen_algorithms(Operation::scan, {"kogge-stone"})[0];
  Reduced reduced = host_reducer(problem.x, nullptr)->run(algorithm, false);
  if (reduced.prefixes) reduced.prefixes->set(5000, 5001.5);
  Runs judge(problem, algorithm, f32);
  judge.add(reduced);
  Row row;
  judge.finish({}, row);
  EXPECT_EQ(row.verdict(), Verdict::fail);
  EXPECT_EQ(row.misrounded, 1);
  EXPECT_EQ(row.worst.value_or(Witness{}).index, 5000);
}

TEST(Sum, AScansTinyErrorsAreExact) {
  const Row row =
      rows_of({.arrays = {pasted("[1, 0x1p-200, 0x1p-150]@f64")}, .operation = "scan"}).at("sequential");
  EXPECT_EQ(row.max_abs, 0x1p-150 + 0x1p-200);
  EXPECT_EQ(row.worst.value_or(Witness{}).index, 2);
}

TEST(Sum, OnlyARealOverflowFails) {
  EXPECT_EQ(run({.arrays = {pasted("[-48, 65504]@f16")}}, {}).exit_status(), 0);
  EXPECT_EQ(
      run({.arrays = {pasted("[1e200, 1e200]", f64), pasted("[1e200, -1e200]", f64)}, .operation = "dot"},
          in(f64))
          .exit_status(),
      1);
}

TEST(Sum, TheTreeBeatsTheChainOnOneInputAndTheChainTheTreeOnAnother) {
  const Rows swamped = rows_of({.arrays = {pasted("[16777216, 1, 1, 1]")}});
  EXPECT_EQ(got(swamped, "sequential"), 16777216);
  EXPECT_EQ(got(swamped, "tree"), 16777218);
  EXPECT_EQ(got(swamped, "exact"), 16777220);
  const Rows cancelling = rows_of({.arrays = {pasted("[0, 1e8, -1e8, 1]")}});
  EXPECT_EQ(got(cancelling, "sequential"), 1);
  EXPECT_EQ(got(cancelling, "tree"), 0);
}

// Sorting puts terms of like size side by side, which helps a tree only if it pairs neighbours.
TEST(Sum, SortingHelpsOnlyWhenTheGroupingMatchesIt) {
  const Rows rows = rows_of({.arrays = {pasted("[1e8, 1, 3, -1e8]")}});
  EXPECT_EQ(got(rows, "tree"), 0);
  EXPECT_EQ(got(rows, "sorted-tree"), 4);
  EXPECT_EQ(got(rows, "sorted-tree-strided"), 0);
}

TEST(Sum, CasesFromTheField) {
  const Rows stalled = rows_of({.arrays = {pasted("[16777216, 1, 1, 1, 1]")}});
  EXPECT_EQ(got(stalled, "sequential"), 16777216);
  EXPECT_EQ(got(stalled, "kahan-parallel"), 16777220);
  const Rows cancelled = rows_of({.arrays = {pasted("[1e8, 1, -1e8]")}});
  EXPECT_EQ(got(cancelled, "kahan"), 0);
  EXPECT_EQ(got(cancelled, "neumaier"), 1);
  EXPECT_EQ(cancelled.at("exact").details["condition"], 200000001);
  const Rows overflowed = rows_of({.arrays = {pasted("[40000, 40000, -40000]@f16")}});
  EXPECT_EQ(got(overflowed, "sequential"), infinity());
  EXPECT_EQ(overflowed.at("sequential").special_mismatches, 1);
  EXPECT_EQ(got(overflowed, "exact"), 40000);
  EXPECT_EQ(got(rows_of({.arrays = {pasted("[40000, 40000, -40000]@f16")}, .accumulate = f32}), "sequential"),
            40000);
  const Rows variance = rows_of({.arrays = {pasted("[4097, 4098, 4099]")}, .operation = "variance"});
  EXPECT_EQ(got(variance, "one-pass"), 0);
  EXPECT_EQ(got(variance, "two-pass"), 2.0F / 3);
  EXPECT_EQ(got(variance, "welford"), 2.0F / 3);
  const Rows dot =
      rows_of({.arrays = {pasted("[0.83899, 0.54414, 331420]"), pasted("[2274500, -4116000, 1]")},
               .operation = "dot"});
  EXPECT_EQ(got(dot, "sequential"), 22.5);
  EXPECT_EQ(got(dot, "fma"), 22.59375);
  EXPECT_NEAR(got(dot, "compensated"), 22.530837059, 1e-6);
  EXPECT_EQ(got(dot, "exact"), 22.53083705902099609375F);
}

TEST(Sum, ShufflingShowsTheResultsThatOrderAllows) {
  const Rows rows = rows_of({.arrays = {pasted("[1, -1, 0x1p-60]@f64")}, .shuffle = 50});
  const Json& spread = rows.at("sequential").details["spread"];
  EXPECT_EQ(spread["distinct"], 2);
  EXPECT_EQ(spread["lowest"]["got"], "0x0p+0");
  EXPECT_EQ(spread["highest"]["got"], "0x1p-60");
  EXPECT_EQ(rows.at("exact").details["spread"]["distinct"], 1);
}

TEST(Sum, NothingSumsToZeroAndNegativeZerosToNegativeZero) {
  for (const auto& [text, zero] : {std::pair("[]", 0.0), {"[-0.0, -0.0]", -0.0}, {"[-0.0, 0.0]", 0.0}}) {
    const Rows rows = rows_of({.arrays = {pasted(text)}});
    for (const auto& [name, row] : rows) {
      if (row.skipped || name == "kahan") continue;
      EXPECT_EQ(bits_of(got(rows, name)), bits_of(zero)) << name << text;
      EXPECT_EQ(row.wrong_zero_signs, 0);
    }
  }
  EXPECT_THAT(refusal([] { run({.arrays = {pasted("[]")}, .operation = "mean"}, {}); }),
              HasSubstr("no mean"));
}

TEST(Sum, TheConditionNumberAskedForIsReached) {
  for (const char* operation : {"sum", "dot"}) {
    const Options options{.operation = operation,
                          .algorithms = {"exact"},
                          .sizes = {100, 5000},
                          .conditions = {1, 10, 1e4, 1e12, 1e30}};
    for (const Row& row : run(options, {}).rows) {
      EXPECT_NEAR(row.details.value("condition", 0.0) / row.params.value("cond", 0.0), 1, 0.05) << row.params;
    }
  }
}

// Released generators keep their bits.
TEST(Sum, GeneratorsKeepTheirBits) {
  std::string hashes;
  for (const Generator& generator : generators) {
    const Array x = generator.value != nullptr ? generate(generator, f64, 1000, 1)
                                               : generate_conditioned(f64, 1000, 1e20, nullptr, 1);
    hashes += fmt::format("{:04x} ", shuffled(x, 2).hash() >> 48);
  }
  EXPECT_EQ(hashes, "2b98 3e0c 49c3 db8b 329a aff4 0f5b 466d ");
}

TEST(Sum, NormalDataHasUnitVariance) {
  EXPECT_NEAR(got(rows_of({.operation = "variance", .generators = {"normal"}, .sizes = {100000}}, in(f64)),
                  "two-pass"),
              1, 0.02);
}

using GpuSum = GpuTest;

TEST_F(GpuSum, EveryProvenBoundHoldsOnSeededData) { expect_bounds_to_hold(on_gpu, {300}); }

TEST_F(GpuSum, TheExactSumIsMpfrsOnAnyInput) { expect_exact_on_anything(on_gpu); }

TEST_F(GpuSum, AnAtomicSumVariesFromRunToRunAndATreeDoesNot) {
  const Rows rows =
      rows_of({.algorithms = {"atomic", "tree"}, .generators = {"normal"}, .repeat = 20}, on_gpu);
  EXPECT_GT(rows.at("atomic").details["spread"]["distinct"], 1);
  EXPECT_EQ(rows.at("tree").details["spread"]["distinct"], 1);
  const Rows wide =
      rows_of({.arrays = {pasted("[1, -1, 0x1p-60]@f64")}, .algorithms = {"atomic"}, .shuffle = 50}, on_gpu);
  EXPECT_EQ(wide.at("atomic").details["spread"]["distinct"], 2);
}

using GpuLargeSum = GpuTest;

TEST_F(GpuLargeSum, MoreThanTwoToThe31Values) {
  constexpr size_t n = (size_t{1} << 31) + (1 << 20) + 5;
  if (std::min<u64>(on_gpu.device.gpu.value().memory, memory_limit()) < 8 * n)
    GTEST_SKIP() << "it needs 17 GB";
  Array x(f32, n);
  std::ranges::fill(x.values<float>(), 1);
  x.set(n - 1, 1000);
  const Problem problem(Operation::sum, std::move(x), std::nullopt);
  for (const Settings& settings : {on_gpu, Settings{}}) {
    for (const Row& row : rows_for(
             problem, {.algorithms = {"tree", "tree-strided", "kahan-parallel", "cub", "exact"}}, settings)) {
      if (row.skipped) continue;
      EXPECT_EQ(row.worst.value_or(Witness{}).rounded, static_cast<float>(n + 999));
      EXPECT_LE(row.max_steps, row.subject == "exact" ? 0 : 1) << row.subject;
    }
  }
}

}  // namespace ulplab::sum
