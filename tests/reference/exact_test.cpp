#include "reference/exact.hpp"

#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab::reference {

TEST(Exact, SumsDotProductsAndVariancesAgreeWithRationals) {
  for (u64 trial = 0; trial < 40; ++trial) {
    const Format format = std::array{f64, f32, f16, bf16}[trial % 4];
    const size_t n = 1 + (trial % 7);
    Array x(format, n);
    rational::Rational sum = 0;
    rational::Rational sizes = 0;
    rational::Rational squares = 0;
    for (size_t i = 0; i < n; ++i) {
      x.set(i, round_to(format, random_value(format, trial, i) * (format == f64 && trial > 8 ? 0x1p-600 : 1))
                   .value);
      sum += rational::of(x[i]);
      sizes += abs(rational::of(x[i]));
      squares += rational::of(x[i]) * rational::of(x[i]);
    }
    const auto rounded = [](const Exact& value) { return value.decide(0, f64, Depth::rounding).rounded; };
    const Total plain = total(x, nullptr, 0, n);
    const Total products = total(x, &x, 0, n);
    ASSERT_EQ(rounded(plain.sum), rational::rounded(f64, sum));
    ASSERT_EQ(rounded(plain.sizes), rational::rounded(f64, sizes));
    ASSERT_EQ(rounded(plain.sum.over(n)), rational::rounded(f64, sum / n));
    ASSERT_EQ(rounded(products.sum), rational::rounded(f64, squares));
    ASSERT_EQ(rounded(Exact::variance(plain.sum, products.sum, n)),
              rational::rounded(f64, (squares - (sum * sum / n)) / n));
  }
}

}  // namespace ulplab::reference
