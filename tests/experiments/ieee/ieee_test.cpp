#include "experiments/ieee/ieee.hpp"

#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab::ieee {
namespace {

Check check_named(const char* group, const char* subject, Format format) {
  const std::vector<Check> checks = chosen_checks({group}, format);
  return *std::ranges::find(checks, subject, &Check::subject);
}

void expect_group_to_pass(const std::string& group, const Settings& settings) {
  size_t ran = 0;
  for (const Row& row : run_checks({group}, settings).rows) {
    if (row.skipped) continue;
    // The one finding, whose size is pinned where it is marked as known.
    const bool loses_nans = row.params.value("rounding", "") == "nearest-away";
    if (loses_nans && settings.device.gpu.value().architecture != 90) continue;
    EXPECT_EQ(row.bounds.at(0).details.value("known", false), loses_nans);
    if (loses_nans) {
      EXPECT_EQ(row.bounds[0].details.at("reading").is_null(), row.params["saturate"]);
    }
    EXPECT_EQ(row.verdict(), loses_nans ? Verdict::fail : Verdict::pass)
        << row.subject << " " << ulplab::name_of(row.format) << " " << row.params;
    EXPECT_GT(row.count, 0);
    ++ran;
  }
  EXPECT_GT(ran, 0);
}

std::string group_label(const testing::TestParamInfo<std::string>& info) { return info.param; }

using IeeeOnHost = testing::TestWithParam<std::string>;
}  // namespace

using GpuIeee = GpuTestWith<std::string>;

TEST_P(IeeeOnHost, Passes) { expect_group_to_pass(GetParam(), {}); }
TEST_P(GpuIeee, Passes) { expect_group_to_pass(GetParam(), on_gpu); }
INSTANTIATE_TEST_SUITE_P(, IeeeOnHost, testing::ValuesIn(group_names()), group_label);
INSTANTIATE_TEST_SUITE_P(, GpuIeee, testing::ValuesIn(group_names()), group_label);

TEST(Ieee, AnExactTieOutranksTheNearTies) {
  EXPECT_EQ(row_for(check_named("accuracy", "divide", f64), {}).max_ulp, 0.5);
}

TEST(IeeePlanted, TiesRoundedAwayAreCaught) {
  Check check = check_named("accuracy", "add", f32);
  check.probe.host = on_host<float>([](float x, float y, float) {
    return static_cast<float>(round_to(f32, static_cast<double>(x) + y, {Rounding::nearest_away}).value);
  });
  const Row row = row_for(check, {});
  EXPECT_EQ(row.verdict(), Verdict::fail);
  EXPECT_EQ(row.max_steps, 1);
}

TEST(IeeePlanted, AFlushedSubnormalIsCaught) {
  Check check = check_named("accuracy", "multiply", f64);
  check.probe.host = on_host<double>(
      [](double x, double y, double) { return std::abs(x * y) == 0x1p-1074 ? x * y * 0 : x * y; });
  const Row row = row_for(check, {});
  EXPECT_EQ(row.verdict(), Verdict::fail);
  EXPECT_GT(row.flushed, 0);
}

TEST(IeeePlanted, ADoubleRoundingIsCaught) {
  Check conversion = check_named("conversions", "from f64", f16);
  conversion.probe = check_named("conversions", "from f64, by way of f32", f16).probe;
  EXPECT_EQ(row_for(conversion, {}).verdict(), Verdict::fail);
  Check fused = check_named("accuracy", "fma", f32);
  fused.probe.host = on_host<float>(
      [](float x, float y, float z) { return static_cast<float>((static_cast<double>(x) * y) + z); });
  EXPECT_EQ(row_for(fused, {}).verdict(), Verdict::fail);
}

TEST(IeeePlanted, AZeroOfTheWrongSignAndAWrongOrderAreCaught) {
  Check product = check_named("accuracy", "multiply", f32);
  product.probe.host = on_host<float>([](float x, float y, float) { return (x * y) + 0.0F; });
  EXPECT_EQ(row_for(product, {}).verdict(), Verdict::fail);
  Check order = check_named("bias", "bias", f16);
  order.probe.host = [honest = order.probe.host](Operands words) {
    return words[0] == 12345 ? 0 : honest(words);
  };
  EXPECT_EQ(row_for(order, {}).bounds.at(1).observed, 1);
}

TEST(Ieee, ApproximationsImproveUntilTheyReachTheRoundingFloor) {
  std::map<std::string, std::vector<double>> errors;
  for (const Row& row : run_checks({"approximations"}, {}).rows)
    errors[row.subject].push_back(row.max_abs.value_or(0));
  for (const auto& [subject, floor_at] : {std::pair("reciprocal from a line", 3), {"sine polynomial", 6}}) {
    for (int i = 1; i < floor_at; ++i) EXPECT_LT(errors[subject][i], errors[subject][i - 1] / 5) << subject;
    EXPECT_NEAR(errors[subject].back(), errors[subject][floor_at], 0x1p-24);
    EXPECT_GT(errors[subject].back(), 0x1p-26);
  }
}

using GpuIeeePlanted = GpuTest;

TEST_F(GpuIeeePlanted, AnExhaustiveSweepCatchesEachFault) {
  for (const char* faulty : {"fabsf(x) == 1.00048828125f ? __float2half_ru(fabsf(x)) : __float2half_rn(x)",
                             "x == 0x1p-24f ? __half(0.f) : __float2half_rn(x)",
                             "__float2half_rn(__uint_as_float(__float_as_uint(x) & ~1u))"}) {
    Check check = check_named("conversions", "from f32", f16);
    if (check.sweep) check.sweep->expression = faulty;
    const Row row = row_for(check, on_gpu);
    EXPECT_EQ(row.count, 1ULL << 32);
    EXPECT_EQ(row.verdict(), Verdict::fail) << faulty;
  }
}

}  // namespace ulplab::ieee
