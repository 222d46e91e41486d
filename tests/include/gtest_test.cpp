#include "ulplab/gtest.hpp"

#include <forward_list>
#include <ranges>
#include <span>

#include <gtest/gtest-spi.h>

#include "tests/include/samples.hpp"

namespace ulplab {
namespace {

template <class Matcher, class Results>
std::string why_unmatched(const Matcher& matcher, const Results& results) {
  const testing::AssertionResult result = matcher(results);
  return result ? "(matched)" : result.message();
}

}  // namespace

TEST(UlpMatcher, PassesAtItsLimitAndFailsJustBelow) {
  samples::for_each_type([](auto as, Format format) {
    const double unit = ulp(format, 1);
    const auto result = as(1 + (3 * unit));
    const long double reference = 1.0L + (unit / 4);
    EXPECT_THAT(result, WithinUlpError(reference, 2.75));
    EXPECT_THAT(result, testing::Not(WithinUlpError(reference, std::nextafter(2.75, 0))));
    EXPECT_THAT(result, WithinUlpDistance(reference, 3));
    EXPECT_THAT(result, testing::Not(WithinUlpDistance(reference, 2.75)));
    EXPECT_THAT(result, WithinUlpDistance(as(1), 3));
  });
}

TEST(UlpMatcher, NamesTheFirstOfTheWorstElements) {
  samples::for_each_type([](auto as, Format format) {
    const double unit = ulp(format, 1);
    const std::vector results{as(1), as(1 + (2 * unit)), as(1 + (5 * unit)), as(1 + unit),
                              as(1 + (5 * unit))};
    const std::vector references(5, as(1));
    for (const std::string& why : {why_unmatched(WithinUlpError(references, 1), results),
                                   why_unmatched(WithinUlpDistance(references, 1), results)}) {
      EXPECT_THAT(why, testing::StartsWith("3 of 5 elements fail; the worst is at index 2: "));
      EXPECT_THAT(why, testing::EndsWith(" of 5, with a limit of 1"));
    }
  });
}

TEST(UlpMatcher, GivesGoogleTestTheWitnessInDecimalAndHexadecimal) {
  const std::vector<float> results{1, 0x1.000006p1F, 3};
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(results, WithinUlpError({1.0, 2.0, 3.0}, 0.5)),
                          "1 of 3 elements fail; the worst is at index 1: 2.00000072 (0x1.000006p+1) against "
                          "the reference 2 (0x1p+1) has a ULP error of 3, with a limit of 0.5");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(1.5F, WithinUlpDistance(1.0, 4)),
                          "Expected: is within a ULP distance of 4 from 1 (0x1p+0)");
  EXPECT_NONFATAL_FAILURE(EXPECT_TRUE(WithinUlpDistance(1.0, 4)(1.5F)), "has a ULP distance of 4194304");
}

TEST(UlpMatcher, NoLimitOrFiniteErrorHidesASpecialMismatch) {
  samples::for_each_type([](auto as, Format format) {
    const double most = format.max_finite();
    const std::vector<std::pair<double, double>> mismatches{
        {quiet_nan(), 1},   {1, quiet_nan()},          {infinity(), most},
        {most, infinity()}, {-infinity(), infinity()}, {quiet_nan(), infinity()}};
    for (const auto& [result, reference] : mismatches) {
      const std::array results{as(most), as(result), as(most)};
      const std::array references{0.0, reference, 0.0};
      for (const std::string& why : {why_unmatched(WithinUlpError(references, infinity()), results),
                                     why_unmatched(WithinUlpDistance(references, infinity()), results)}) {
        EXPECT_THAT(why, testing::StartsWith("1 of 3 elements fail; the worst is at index 1: "));
        EXPECT_THAT(why, testing::EndsWith("is a mismatch of NaN or infinity"));
      }
    }
    const std::array matching{as(quiet_nan()), as(-infinity()), as(infinity()), as(-0.0)};
    const std::array references{std::nanl(""), -HUGE_VALL, 2.0L * most, 0.0L};
    EXPECT_THAT(matching, WithinUlpError(references, 0));
    EXPECT_THAT(matching, WithinUlpDistance(references, 0));
  });
}

TEST(UlpMatcher, FailsOnAnotherSizeOrAMeaninglessLimit) {
  const std::vector<float> none;
  const std::vector<float> two{1, 2};
  EXPECT_EQ(why_unmatched(WithinUlpError({1.0, 2.0, 3.0}, 1), two),
            "the size is 2, and the reference's is 3");
  EXPECT_EQ(why_unmatched(WithinUlpError(none, 1), two), "the size is 2, and the reference's is 0");
  EXPECT_EQ(why_unmatched(WithinUlpDistance(two, 1), none), "the size is 0, and the reference's is 2");
  EXPECT_EQ(why_unmatched(WithinUlpDistance(two, -1), two), "the limit -1 is not 0 or more");
  EXPECT_EQ(why_unmatched(WithinUlpError(two, quiet_nan()), two), "the limit nan is not 0 or more");
  EXPECT_THAT(none, WithinUlpError(none, 0));
}

TEST(UlpMatcher, DoesNotRoundADistanceDownToItsLimit) {
  EXPECT_THAT(double_of(1ULL << 53), WithinUlpDistance(0.0, 0x1p53));
  EXPECT_THAT(double_of((1ULL << 53) + 1), testing::Not(WithinUlpDistance(0.0, 0x1p53)));
}

TEST(UlpMatcher, TakesAnyRangeAndOutlivesItsReference) {
  const float plain[]{1, 2, 3};  // NOLINT(modernize-avoid-c-arrays)
  const auto matcher = WithinUlpError(std::vector<double>{1, 2, 3}, 0);
  EXPECT_THAT(plain, matcher);
  EXPECT_THAT(std::span(plain), matcher);
  EXPECT_THAT((std::forward_list<double>{1, 2, 3}), WithinUlpDistance(plain, 0));
  const auto counted = std::views::iota(1, 4) | std::views::transform([](int i) { return 1.0 * i; });
  EXPECT_THAT(plain, WithinUlpError(counted, 0));
  EXPECT_THAT(plain, testing::Contains(WithinUlpDistance(2.0, 0)).Times(1));
}

}  // namespace ulplab
