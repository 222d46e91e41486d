#include "kernels/judge/replay_steps.hpp"

#include "tests/support/random_formula.hpp"
#include "tests/support/support.hpp"

namespace ulplab::judge {
namespace {

TEST(Replays, HaveAnExponentialWithinAnUlp) {
  for (u64 i = 0; i < 500; ++i) {
    const double x =
        with_sign(i % 2 == 0, random_fraction(1, i) * power_of_two(static_cast<int>(i % 19) - 9));
    ASSERT_TRUE(abs(plain_exp(x) - exp(Plain(x))) <= ulp(f64, plain_exp(x))) << x;
  }
}

}  // namespace
}  // namespace ulplab::judge
