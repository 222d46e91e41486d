#include "ulplab/ulp.hpp"

#include <climits>

#include "reference/number.hpp"
#include "tests/include/samples.hpp"
#include "tests/support/rational.hpp"

namespace ulplab {

TEST(UlpDistance, CountsTheValuesThatNextafterVisits) {
  const auto walk = [](auto start) {
    auto x = start;
    for (u64 steps = 0; steps < 8 && std::isfinite(x); ++steps) {
      ASSERT_EQ(ulp_distance(start, x), steps) << std::hexfloat << start;
      ASSERT_EQ(ulp_distance(x, start), steps) << std::hexfloat << start;
      x = std::nextafter(x, decltype(x){INFINITY});
    }
  };
  for (u64 i = 0; i < 500; ++i) {
    walk(samples::finite_case(f64, i).reference);
    walk(static_cast<float>(samples::finite_case(f32, i).reference));
  }
}

TEST(UlpDistance, RanksEverySixteenBitValue) {
  const auto rank = []<class T>(T, u16 largest) {
    const auto lowest = std::bit_cast<T>(static_cast<u16>(0x8000 | largest));
    for (u16 size = 0; size <= largest; ++size) {
      ASSERT_EQ(ulp_distance(lowest, std::bit_cast<T>(size)), largest + size);
      ASSERT_EQ(ulp_distance(lowest, std::bit_cast<T>(static_cast<u16>(0x8000 | size))), largest - size);
    }
  };
  rank(__half{}, 0x7bff);
  rank(__nv_bfloat16{}, 0x7f7f);
}

TEST(UlpDistance, PutsNanAndInfinityBeyondEveryFinitePair) {
  samples::for_each_type([](auto as, Format format) {
    const double most = format.max_finite();
    EXPECT_EQ(ulp_distance(as(-most), as(most)), 2 * format.max_code());
    EXPECT_EQ(ulp_distance(as(0.0), as(-0.0)), 0);
    EXPECT_EQ(ulp_distance(as(quiet_nan()), as(-quiet_nan())), 0);
    const std::array values{quiet_nan(), infinity(), -infinity(), most, 0.0};
    for (size_t i = 0; i < 3; ++i) {
      for (size_t j = 0; j < values.size(); ++j) {
        EXPECT_EQ(ulp_distance(as(values[i]), as(values[j])), i == j ? 0 : ULLONG_MAX) << i << " " << j;
        EXPECT_EQ(ulp_distance(as(values[j]), as(values[i])), i == j ? 0 : ULLONG_MAX) << i << " " << j;
      }
    }
  });
}

TEST(UlpError, IsTheRationalErrorRoundedUp) {
  samples::for_each_type([](auto as, Format format) {
    for (u64 i = 0; i < 100; ++i) {
      const auto [result, reference] = samples::finite_case(format, i);
      const rational::Rational error = rational::ulp_error(format, result, rational::of(reference));
      ASSERT_EQ(ulp_error(as(result), reference), rational::rounded(f64, error, Rounding::up))
          << std::hexfloat << result << " " << reference;
    }
  });
}

TEST(UlpError, AndTheDistanceAreWhatTheLaboratoryReports) {
  samples::for_each_type([](auto as, Format format) {
    for (u64 i = 0; i < 2000; ++i) {
      const auto [result, reference] = samples::finite_case(format, i);
      const auto decided =
          reference::decide_fma(reference, 1, 0, result, format, {}, reference::Depth::figures);
      const bool special = decided.outcome.special_mismatch;
      ASSERT_EQ(ulp_error(as(result), reference), special ? infinity() : decided.outcome.ulp)
          << std::hexfloat << result << " " << reference;
      ASSERT_EQ(ulp_distance(as(result), as(decided.rounded)), special ? ULLONG_MAX : decided.outcome.steps)
          << std::hexfloat << result << " " << reference;
    }
  });
}

TEST(UlpError, UsesEveryBitOfALongDouble) {
  EXPECT_EQ(ulp_error(1.0, 1 + 0x1p-63L), 0x1p-11);
  EXPECT_EQ(ulp_error(1.0, 1 - 0x1p-64L), 0x1p-11);
  EXPECT_EQ(ulp_error(0.0, -0x1p-1076L), 0.25);
  EXPECT_EQ(ulp_error(0.0, 0x1p-9000L), 0x1p-1074);
  EXPECT_EQ(ulp_error(infinity(), 0x1p9000L), 0);
  EXPECT_EQ(ulp_error(f64.max_finite(), 0x1p9000L), infinity());
  EXPECT_EQ(ulp_error(1.0, std::nanl("")), infinity());
}

TEST(UlpError, IsInfiniteUnlessASpecialValueMatches) {
  samples::for_each_type([](auto as, Format format) {
    const std::array values{quiet_nan(), infinity(), -infinity(), format.max_finite()};
    for (size_t i = 0; i < values.size(); ++i) {
      for (size_t j = 0; j < values.size(); ++j)
        EXPECT_EQ(ulp_error(as(values[i]), as(values[j])), i == j ? 0 : infinity()) << i << " " << j;
    }
    EXPECT_EQ(ulp_error(as(-0.0), 0.0), 0);
  });
}

TEST(UlpError, OverflowBeginsHalfAUnitAboveTheLargestValue) {
  samples::for_each_type([](auto as, Format format) {
    const double most = format.max_finite();
    const long double unit = ulp(format, most);
    EXPECT_EQ(ulp_error(as(most), most + (unit / 4)), 0.25);
    EXPECT_EQ(ulp_error(as(infinity()), most + (unit / 4)), infinity());
    EXPECT_EQ(ulp_error(as(most), most + (unit / 2)), infinity());
    EXPECT_EQ(ulp_error(as(infinity()), most + (unit / 2)), 0);
  });
}

}  // namespace ulplab
