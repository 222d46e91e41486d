#include "ulplab/detail/rounding.hpp"

#include "lab/random.hpp"
#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"
#include "ulplab/detail/error.hpp"

namespace ulplab {

TEST(Rounding, AgreesWithRationalsAroundEveryKindOfBoundary) {
  for (const Format format : {f32, tf32, f16, bf16, e5m2}) {
    for (u64 i = 0; i < 300; ++i) {
      const double value = i < 20 ? format.max_finite() : random_value(format, 1, i);
      const double boundary = value + (static_cast<double>(i % 5) * ulp(format, value) / 4);
      const int tail = static_cast<int>(i % 3) - 1;
      if (boundary == 0) continue;
      for (const Rounding rounding : {Rounding::nearest_even, Rounding::nearest_away, Rounding::toward_zero,
                                      Rounding::up, Rounding::down}) {
        ASSERT_EQ(
            round_to(format, unrounded(boundary, tail), {rounding}).value,
            rational::rounded(format, rational::of(boundary) + (tail * rational::two_to(-300)), rounding))
            << boundary << " " << tail;
      }
    }
  }
}

TEST(Rounding, AgreesWithTheHardwaresConversion) {
  for (u64 i = 0; i < 100000; ++i) {
    const double x = std::ldexp(random_fraction(2, i) - 0.5, static_cast<int>(i % 290) - 155);
    ASSERT_EQ(bits_of(round_to(f32, x).value), bits_of(static_cast<float>(x)));
  }
}

TEST(Rounding, E4m3OverflowsToNanUnlessItSaturates) {
  EXPECT_EQ(round_to(e4m3, 464.0).value, 448);
  EXPECT_TRUE(is_nan(round_to(e4m3, 465.0).value));
  EXPECT_EQ(round_to(e4m3, 1000.0, {.saturate = true}).value, 448);
}

TEST(ErrorMeasures, SpecialValuesFollowTheDefinitions) {
  EXPECT_TRUE(classify(f32, f32.max_finite(), {infinity(), true}).special_mismatch);
  EXPECT_TRUE(classify(f32, quiet_nan(), {1, false}).special_mismatch);
  EXPECT_FALSE(classify(f32, quiet_nan(), {quiet_nan(), false}).special_mismatch);
  EXPECT_TRUE(classify(f32, -0.0, {0.0, false}).wrong_zero_sign);
  EXPECT_EQ(classify(f32, -0.0, {0.0, false}).steps, 0);
  EXPECT_TRUE(classify(f32, 0, {0x1p-140, false}).flushed);
  EXPECT_EQ(classify(f32, -0x1p-149, {0x1p-149, false}).steps, 2);
  EXPECT_EQ(ulp(f32, 0), 0x1p-149);
  EXPECT_EQ(ulp(f32, 1e300), 0x1p104);
}

}  // namespace ulplab
