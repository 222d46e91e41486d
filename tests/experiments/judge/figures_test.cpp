#include "tests/support/array_files.hpp"
#include "tests/support/rational.hpp"

namespace ulplab::judge {
namespace {

Json first_row_of(const std::string& arguments) {
  return shell("ulplab judge --json - " + arguments).record()["rows"][0];
}

}  // namespace

TEST(JudgeFigures, AnOutputIsNotRoundedUnasked) {
  const std::string question = "map [19] [2] --ref 'pow(x,y)' --got 361.00000000000006";
  EXPECT_THAT(shell("ulplab judge " + question).err, HasSubstr("give --format f64"));
  EXPECT_EQ(first_row_of(question + " --format f64")["max_ulp"], 1);
  EXPECT_EQ(first_row_of(question + "@f32")["max_ulp"], 0);
  EXPECT_EQ(first_row_of("map [19]@f32 [2]@f32 --ref 'pow(x,y)' --got 361.00000000000006")["max_ulp"], 1);
}

TEST(JudgeFigures, InputsAndOutputsWhoseDigitsShowF64AreJudgedInIt) {
  const std::string question = "ulplab judge sum [1.000000000001,2] --json - --got ";
  const Finished right = shell(question + "3.000000000001");
  EXPECT_EQ(right.status, 0);
  EXPECT_EQ(shell(question + "3.000000000002").status, 1);
  ArrayFiles files;
  EXPECT_EQ(shell("ulplab verify " + files.write(".json", right.out)).status, 0);
}

TEST(JudgeFigures, TheLargestErrorIsNotThatOfTheWidestRadius) {
  EXPECT_NEAR(first_row_of("scan [[1e308,1e-5,-1.5e308],[1e300,2,1e31]]@f64 --axis 1 "
                           "--got [[1e308,1e308,-5e307],[1e300,1e300,1e300]]")["max_abs"]
                  .get<double>(),
              1e31, 1e16);
}

TEST(JudgeFigures, ProductsThatUnderflowCount) {
  EXPECT_EQ(first_row_of(fmt::format("dot [1,-1,{0},{0},{0},{0}] [1,1,{0},{0},{0},{0}] --format f64 --got 0",
                                     "0x1.4p-538"))["max_ulp"],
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
    ArrayFiles files;
    const Json row =
        first_row_of(fmt::format("matmul {} {} --got {}", files.npy(a, {rows, length}, f64),
                                 files.npy(b, {length, 1}, f64), files.npy(got, {rows, 1}, f64)));
    EXPECT_NEAR(row["max_ulp"].get<double>() / most_ulp, 1, 1e-6) << seed;
    EXPECT_NEAR(row["max_abs"].get<double>() / most_abs, 1, 1e-6) << seed;
  }
}

}  // namespace ulplab::judge
