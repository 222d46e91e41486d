#include "ulplab/detail/exact_sum.hpp"

#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(ExactSum, AgreesWithRationalsOnSumsProductsAndMeans) {
  for (u64 trial = 0; trial < 60; ++trial) {
    const Format format = std::array{f64, f32, f16}[trial % 3];
    ExactSum sum;
    ExactSum products;
    rational::Rational exact = 0;
    for (u64 i = 0; i < 8; ++i) {
      const double x = random_value(format, trial, i);
      const double y = random_value(f16, trial, 100 + i) / 65536;
      sum.add(x);
      products.add_product(x, y);
      exact += rational::of(x) * (1 + rational::of(y));
    }
    sum.merge(products);
    ASSERT_EQ(sum.rounded(format, trial + 1), rational::rounded(format, exact / (trial + 1)));
  }
}

}  // namespace ulplab
