#include "reference/function.hpp"

#include <numbers>

#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab::reference {

TEST(Reference, RoundsTheHardestPublishedCases) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, Real> functions{{"exp", Real::exp}, {"log", Real::log}, {"sin", Real::sin}};
  for (const TsvRow& row : read_shared_tsv("data/hard_to_round.tsv")) {
    for (const auto& [column, rounding] :
         {std::pair("RN", Rounding::nearest_even), {"RD", Rounding::down}, {"RU", Rounding::up}}) {
      const Call call{functions.at(row.at("function")), number(row.at("x"))};
      ASSERT_EQ(decide(call, 0, f64, {rounding}, Depth::rounding).rounded, number(row.at(column)))
          << row.at("x");
    }
  }
}

TEST(Reference, AgreesWithRationalsOnArithmetic) {
  for (u64 i = 0; i < 600; ++i) {
    const Format format = std::array{f64, f32, f16, bf16}[i % 4];
    const Rounding rounding = std::array{Rounding::nearest_even, Rounding::toward_zero, Rounding::up,
                                         Rounding::down, Rounding::nearest_away}[i % 5];
    const double x = random_value(format, 9, i);
    const double y = random_value(format, 10, i);
    if (y == 0) continue;
    const auto a = rational::of(x);
    const auto b = rational::of(y);
    const Real function = std::array{Real::add, Real::multiply, Real::divide}[i % 3];
    const rational::Rational truth = std::array{a + b, a * b, a / b}[i % 3];
    const double rounded = rational::rounded(format, truth, rounding);
    const double got = decode(format, encode(format, rounded) ^ 1);
    const Decision decision = decide({function, x, y}, got, format, {rounding}, Depth::figures);
    ASSERT_EQ(decision.rounded, rounded) << i;
    if (!decision.outcome.measured || !is_finite(decision.outcome.ulp)) continue;
    ASSERT_EQ(decision.outcome.steps, 1);
    ASSERT_DOUBLE_EQ(decision.outcome.ulp,
                     rational::rounded(f64, rational::ulp_error(format, got, truth), Rounding::up))
        << i;
  }
}

// The values are mpmath's, at 400 digits.
TEST(Reference, FunctionsThatMpfrLacks) {
  const auto exact = [](Real function, double x) {
    return decide({function, x}, 0, f64, {}, Depth::figures).exact.value_or("");
  };
  EXPECT_EQ(exact(Real::erfcx, 0.5), "6.156903441929258748707934226837419367823e-01");
  EXPECT_EQ(exact(Real::erfcx, 100), "5.641613782989432903556457006951550718706e-03");
  EXPECT_EQ(exact(Real::erfcx, -3), "1.620598885399958662546957408405020630904e+04");
  EXPECT_EQ(exact(Real::normcdf, -20), "2.753624118606233695075622780857465332807e-89");
  EXPECT_EQ(exact(Real::erfinv, 0.25), "2.253120550121781047250140139522775547821e-01");
  EXPECT_EQ(exact(Real::erfinv, -0.875), "-1.084787040069283141306991937836673323369e+00");
  EXPECT_EQ(exact(Real::erfcinv, 0x1p-600), "2.030526665809354179172667773114619796511e+01");
  EXPECT_EQ(exact(Real::normcdfinv, 0.0625), "-1.534120544352546311708399059037165525764e+00");
  EXPECT_EQ(exact(Real::i0, 50), "2.932553783849336326654675079456853858051e+20");
  EXPECT_EQ(exact(Real::i1, -0.75), "-4.019924615809222052521049056996070505154e-01");
}

TEST(Reference, ADoubleBesideATieIsNotRoundedOnTheWay) {
  EXPECT_TRUE(is_nan(decide({Real::identity, 464 + 0x1p-44}, 0, e4m3, {}, Depth::rounding).rounded));
  EXPECT_EQ(decide({Real::identity, 1.0625 + 0x1p-52}, 0, e4m3, {}, Depth::rounding).rounded, 1.125);
  EXPECT_EQ(decide({Real::identity, 1 - 0x1p-53}, 0, e2m1, {Rounding::toward_zero}, Depth::rounding).rounded,
            0.5);
}

TEST(Reference, ValuesBeyondMpfrsRangeStillRound) {
  EXPECT_EQ(decide({Real::exp, 1e30}, infinity(), f32, {}, Depth::figures).rounded, infinity());
  EXPECT_EQ(decide({Real::exp, -1e30}, 0, f32, {Rounding::up}, Depth::figures).rounded, 0x1p-149);
  EXPECT_EQ(decide({Real::tanh, 1e30}, 1, f32, {Rounding::down}, Depth::figures).rounded, 1 - 0x1p-24);
}

TEST(Reference, UlpIsThatOfTheTruthAndNotOfTheResult) {
  // cos(2^-40) is just below 1, where the steps are half as large.
  EXPECT_NEAR(decide({Real::cos, 0x1p-40}, 1 + 0x1p-23, f32, {}, Depth::figures).outcome.ulp, 2, 1e-9);
}

TEST(Reference, TheAuditRejectsAFalseEnclosure) {
  const Call call{Real::exp, 1};
  EXPECT_TRUE(encloses(Enclosure{std::numbers::e, 1e-15}, call, Rounding::nearest_even));
  EXPECT_FALSE(encloses(Enclosure{std::numbers::e, 1e-17}, call, Rounding::nearest_even));
  EXPECT_FALSE(encloses(Enclosure{std::numbers::e, 1e-15, -1}, call, Rounding::nearest_even));
  EXPECT_FALSE(encloses(Enclosure{infinity()}, call, Rounding::nearest_even));
}

}  // namespace ulplab::reference
