#include "kernels/judge/wide.hpp"

#include "kernels/judge/replay_steps.hpp"
#include "lab/names.hpp"
#include "tests/support/random_formula.hpp"
#include "tests/support/support.hpp"

namespace ulplab::judge {

TEST(JudgeArithmetic, AGridRoundsAsTheDefinitionDoes) {
  for (const auto& [name, format] : formats) {
    for (u64 i = 0; i < 20000; ++i) {
      // Values of the format, the ties between them, and their neighbours.
      const double value = random_value(format, 1, i);
      const double x = (value + (ulp(format, value) * std::array{0.0, 0.5, -0.25, 0.3}[i % 4])) *
                       std::array{1.0, 1 + 0x1p-52, 1 - 0x1p-53, 4.0, 1.0}[i % 5];
      const double expected = round_to(format, x).value;
      ASSERT_TRUE(bits_of(Grid{format}(x)) == bits_of(expected) ||
                  (is_nan(expected) && is_nan(Grid{format}(x))))
          << name << " " << x;
    }
  }
}

TEST(JudgeArithmetic, WideNumbersEncloseTheTruthTightly) {
  const auto plain = [](Wide x) { return Plain(x.high) + x.low; };
  for (u64 i = 0; i < 500; ++i) {
    const auto draw = [&](u64 key) {
      const double high = (random_fraction(key, i) + 0x1p-9) *
                          power_of_two(static_cast<int>(random_bits(key + 1, i) % 20) - 10);
      return normalised(high, high * 0x1p-55 * random_fraction(key + 2, i), 0);
    };
    const Wide a = draw(10);
    const Wide b = i % 2 == 0 ? draw(20) : -draw(20);
    for (const auto& [got, truth] : {std::pair(a + b, plain(a) + plain(b)),
                                     {a * b, plain(a) * plain(b)},
                                     {a / b, plain(a) / plain(b)},
                                     {square_root(a), sqrt(plain(a))},
                                     {exponential(b), exp(plain(b))},
                                     {natural_log(a), log(plain(a))}}) {
      ASSERT_TRUE(abs(plain(got) - truth) <= got.radius) << a.high << " " << b.high;
      ASSERT_LT(got.radius, 0x1p-80 * larger(1.0, magnitude(got.high)));
    }
    ASSERT_TRUE(abs(plain_exp(b.high) - exp(Plain(b.high))) <= ulp(f64, plain_exp(b.high))) << b.high;
  }
}

}  // namespace ulplab::judge
