#include "tests/support/judged.hpp"
#include "tests/support/rational.hpp"

namespace ulplab::judge {
namespace {}  // namespace

TEST(JudgeFigures, TheLargestErrorIsNotThatOfTheWidestRadius) {
  EXPECT_NEAR(judged({"scan",
                      {pasted("[[1e308,1e-5,-1.5e308],[1e300,2,1e31]]@f64")},
                      {pasted("[[1e308,1e308,-5e307],[1e300,1e300,1e300]]@f64")},
                      {{"axis", {1}}}})["max_abs"]
                  .get<double>(),
              1e31, 1e16);
}

TEST(JudgeFigures, ProductsThatUnderflowCount) {
  constexpr double t = 0x1.4p-538;
  EXPECT_EQ(judged({"dot",
                    {input_of({1, -1, t, t, t, t}, {}, f64), input_of({1, 1, t, t, t, t}, {}, f64)},
                    {pasted("0@f64")}})["max_ulp"],
            1.5625);
}

// Terms from the whole range of binary64, which cancel, and outputs that are right or nearly so.
TEST(JudgeFigures, TheMaximaAreThoseOfRationalArithmetic) {
  constexpr u64 rows = 200;
  constexpr u64 length = 5;
  for (u64 seed = 0; seed < 6; ++seed) {
    std::vector<double> a(rows * length);
    std::vector<double> b(length);
    for (u64 k = 0; k < length; ++k) b[k] = k < 2 ? 1 : std::ldexp(1 + random_fraction(seed, k), -538);
    std::vector<double> got(rows);
    double most_ulp = 0;
    double most_abs = 0;
    for (u64 i = 0; i < rows; ++i) {
      auto truth = rational::of(0.0);
      for (u64 k = 0; k < length; ++k) {
        const u64 at = (i * length) + k;
        const int exponent =
            k < 2 || seed % 2 == 0 ? static_cast<int>(random_bits(seed, at) % 2040) - 1020 : -537;
        a[at] = k == 1 && i % 2 == 0 ? -a[at - 1] : std::ldexp(1 + random_fraction(seed + 9, at), exponent);
        truth += rational::of(a[at]) * rational::of(b[k]);
      }
      got[i] = i == 100 && seed > 2 ? 0 : rational::rounded(f64, truth);
      most_ulp = std::max(most_ulp, rational::ulp_error(f64, got[i], truth).convert_to<double>());
      truth -= rational::of(got[i]);
      most_abs = std::max(most_abs, std::abs(truth.convert_to<double>()));
    }

    const Json row = judged({"matmul",
                             {input_of(a, {rows, length}, f64), input_of(b, {length, 1}, f64)},
                             {input_of(got, {rows, 1}, f64)}});
    EXPECT_NEAR(row["max_ulp"].get<double>() / most_ulp, 1, 1e-6) << seed;
    EXPECT_NEAR(row["max_abs"].get<double>() / most_abs, 1, 1e-6) << seed;
  }
}

}  // namespace ulplab::judge
