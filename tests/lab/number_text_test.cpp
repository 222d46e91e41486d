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

}  // namespace ulplab
