#include "lab/number_text.hpp"

#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(NumberText, DecimalsAreRoundedOnce) {
  // Each is a tie in binary64, and lies just above it.
  EXPECT_EQ(number("1.00000005960464477539062500000000000000001", f32), 1 + 0x1p-23);
  EXPECT_EQ(number("1.000488281250000000000000000001", f16), 1 + 0x1p-10);
  EXPECT_EQ(number("1.00048828125", f16), 1);
}

TEST(NumberText, ReadsEverySpelling) {
  EXPECT_EQ(number("1.5D+01"), 15);
  EXPECT_EQ(number("-0x1p-3"), -0.125);
  EXPECT_EQ(number("1e99999"), infinity());
  EXPECT_EQ(bits_of(number("-1e-99999")), bits_of(-0.0));
  for (const char* bad : {"", "1.2.3", "1e", "0x", "one", " 1"}) EXPECT_FALSE(is_number(bad)) << bad;
}

TEST(NumberText, EveryValueSurvivesBothOfItsTexts) {
  for (const auto& [name, format] : formats) {
    for (u64 i = 0; i < 1000; ++i) {
      const double value = random_value(format, 3, i);
      ASSERT_EQ(bits_of(number(decimal_text(value, format), format)), bits_of(value));
      ASSERT_EQ(bits_of(number(hex_text(value))), bits_of(value));
    }
  }
}

TEST(NumberText, Counts) {
  EXPECT_EQ(parse_count("--n", "2^20"), 1048576);
  EXPECT_EQ(parse_count("--n", "1e6"), 1000000);
  for (const char* bad : {"-1", "1.5", "2^64", "nan", ""}) {
    EXPECT_THAT(refusal([&] { parse_count("--n", bad); }), HasSubstr("--n needs a whole number")) << bad;
  }
}

TEST(NumberText, KnowsWhatAProgramCouldHavePrinted) {
  for (const char* text :
       {"0.1", "1e30", "123456790.0", "1e-42", "0.1000000015", "0.10000000149011612", "-0x1.8p0", "inf"})
    EXPECT_TRUE(is_print_of(text, number(text, f32))) << text;
  for (const char* text : {"1.00000001", "16777217", "1073741800", "0.1000000000", "1e300", "1e-50",
                           "361.00000000000006", "0x1.000001p0"})
    EXPECT_FALSE(is_print_of(text, number(text, f32))) << text;
  EXPECT_FALSE(is_print_of("1152921504606846977", 0x1p60));
  for (const Format format : {f64, f32, bf16}) {
    for (u64 i = 0; i < 2000; ++i) {
      const double x =
          i % 4 == 0 ? power_of_two(static_cast<int>(i % 250) - 125) : random_value(format, 5, i);
      for (const std::string& text : {decimal_text(x, format), fmt::format("{}", x),
                                      fmt::format("{:.18e}", x), fmt::format("{:.{}g}", x, 1 + (i % 30))}) {
        const double back = number(text, format);
        ASSERT_TRUE(is_print_of(text, back) || !is_finite(back)) << text;
      }
    }
  }
}

}  // namespace ulplab
