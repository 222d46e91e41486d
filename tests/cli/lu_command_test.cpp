#include "tests/support/support.hpp"

namespace ulplab::cli {

TEST(LuCommand, ClosesWithTheCause) {
  for (const auto& [arguments, reason] : std::vector<std::pair<std::string, std::string>>{
           {"'[[1e-8, 1], [1, 1]]' --rhs '[1, 2]'",
            "small pivot at step 1 (multiplier 1e+08, growth 1e+08), and a row swap cures it"},
           {"'[[0, 1], [1, 1]]' --pivot none", "zero pivot at step 1; try a row swap"},
           {"'[[4, 4], [12, 12]]'", "exactly singular, of rank 1 (proved"},
           {"--gen hilbert --n 12", "not singular, but too ill-conditioned for f32"},
           {"--gen wilkinson --n 40", "partial lets the entries grow 5.5e+11 times, and rook avoids that"},
           {"'[[1, 1e20], [1, 1]]' --rhs '[1e20, 2]'",
            "partial loses the small entries of a badly scaled system"},
           {"'[[1, 1e20], [1, 1]]' --rhs '[1e20, 2]' --pivot partial", "The matrix may not be at fault"},
           {"'[[1e-10, 0], [0, 1]]' --pivot partial,butterfly", "butterfly loses the small entries"},
           {"--gen foster --n 13 --pivot partial,rook", "partial lets the entries grow"},
           {"'[[1, 1], [1, 1.00000001]]'", "As rounded to f32, the matrix is exactly singular"},
           {"--gen wilkinson --n 40 --pivot none", "try --pivot complete"},
           {"--gen hilbert --n 12 --refine 10 --pivot partial", "refinement diverges"},
           {"--gen random --n 50 --max-ulp 1 --pivot partial", "your own bound is broken by partial"},
           {"'[[1e-30]]' --rhs 1e30", "outside the normal range of f32"},
           {"'[[1, 2], [3, 4]]' --pivot complete --trace",
            "step 1: swap rows 1 and 2; swap columns 1 and 2; pivot 4"},
           {"--gen random --n 8:32 --trials 3", "the median of the trials"}}) {
    EXPECT_THAT(shell("ulplab-lu --device cpu " + arguments).out, HasSubstr(reason));
  }
}

TEST(LuCommand, ReadsOneMatrixInEveryForm) {
  const Scratch scratch;
  const std::array<float, 4> raw{1, 2, 3, 5};
  const std::string mtx =
      scratch.write("a.mtx", "%%MatrixMarket matrix array real general\n2 2\n1\n3\n2\n5\n");
  ASSERT_EQ(shell("gzip -k " + mtx).status, 0);
  const auto hash = [](const std::string& matrix) {
    return shell("ulplab lu --device cpu --json - " + matrix).record()["rows"][0]["params"]["hash"];
  };
  for (const std::string& form :
       {mtx, mtx + ".gz", "- <" + mtx, std::string("'[1 2; 3 5]'"), std::string("'[[1, 2], [3, 5]]@bf16'"),
        scratch.write("a.csv", "x,y\n1,2\n3,5\n"), scratch.write("pandas.csv", ",0,1\n0,1,2\n1,3,5\n"),
        scratch.write("r.csv", "\"\",\"V1\",\"V2\"\n\"a\",1,2\n\"b\",3,5\n"),
        scratch.write("a.txt", "1 2\n3 5\n"),
        scratch.write("a.bin", {reinterpret_cast<const char*>(raw.data()), 16}) + "@f32"}) {
    EXPECT_EQ(hash(form), hash("'[[1, 2], [3, 5]]'")) << form;
  }
}

TEST(LuCommand, RefusesWithTheCause) {
  const Scratch scratch;
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "needs a matrix"},
           {"'[1, 2, 3, 4]'", "not square"},
           {"'[[1, 2, 3], [4, 5, 6]]'", "it is 2 by 3"},
           {"'[]'", "empty"},
           {"'[[1, inf], [1, 1]]'", "'inf' is not finite"},
           {"'[[3e38, 3e38], [1, 2]]'", "give --rhs"},
           {"'[[1, 2], [3, 4]]' --rhs '[1, 2, 3]'", "2 by 2, and --rhs is a list of 3 values"},
           {"- --rhs -", "standard input"},
           {scratch.write("ragged.csv", "1,2,3\n4\n"), "line 1"},
           {scratch.write("gap.csv", ",1,2\n3,4,5\n6,7,9\n"), "line 1"},
           {scratch.write("bare.mtx", "3 3 2\n1 1 1\n2 2 1\n"), "banner"},
           {scratch.write("large.mtx", banner + "200000 200000 0\n"), "1 to 32,768"},
           {"--gen random --n 1e6", "1 to 32,768"},
           {"--gen random --n 13 --trace", "order 12 or less"},
           {"--gen random --trials 1e9", "limit of 1000"},
           {"--gen random --pivot full", "complete"},
           {"--gen random --format f16", "f64, f32"},
           {"--gen random --refine 101", "at most 100"}}) {
    const Finished finished = shell("ulplab lu --device cpu " + arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
  EXPECT_EQ(shell("ulplab lu --device cpu '[[1]]' --pivot cusolver").status, 4);
}

}  // namespace ulplab::cli
