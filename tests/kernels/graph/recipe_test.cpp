#include "kernels/graph/recipe.hpp"

#include "tests/support/random_formula.hpp"
#include "tests/support/support.hpp"

namespace ulplab::graph {
namespace {

TEST(Replays, HaveAnExponentialWithinAnUlp) {
  for (u64 i = 0; i < 500; ++i) {
    const double x =
        with_sign(i % 2 == 0, random_fraction(1, i) * power_of_two(static_cast<int>(i % 19) - 9));
    ASSERT_TRUE(abs(portable_exp(x) - exp(Plain(x))) <= ulp(f64, portable_exp(x))) << x;
  }
}

}  // namespace
}  // namespace ulplab::graph
