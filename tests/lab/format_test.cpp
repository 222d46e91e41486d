#include "ulplab/detail/format.hpp"

#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(Format, EveryNarrowCodeAscendsAndSurvivesARoundTrip) {
  for (const Format format : {tf32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz}) {
    for (u64 code = 1; code <= format.max_code(); ++code) {
      const double value = decode(format, code);
      ASSERT_GT(value, decode(format, code - 1));
      ASSERT_EQ(encode(format, value), code);
      ASSERT_EQ(encode(format, -value), code | format.sign_mask());
    }
    EXPECT_TRUE(is_nan(decode(format, encode(format, quiet_nan()))));
  }
}

TEST(Format, AnUnknownNameListsTheChoices) {
  EXPECT_THAT(refusal([] { format_named("fp32"); }), HasSubstr("f64, f32, tf32, f16, bf16, e4m3, e5m2"));
}

}  // namespace ulplab
