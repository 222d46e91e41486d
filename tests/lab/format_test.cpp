#include "lab/format.hpp"

#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(Format, ParametersGiveThePublishedLimits) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, Format> known{{"binary64", f64},  {"binary32", f32}, {"binary16", f16},
                                            {"bfloat16", bf16}, {"tf32", tf32},    {"e4m3(OCP,fn)", e4m3},
                                            {"e5m2(OCP)", e5m2}};
  size_t seen = 0;
  for (const TsvRow& row : read_shared_tsv("facts/formats.tsv")) {
    if (!known.contains(row.at("format"))) continue;
    const Format format = known.at(row.at("format"));
    EXPECT_EQ(format.max_finite(), number(row.at("max_hex")));
    EXPECT_EQ(format.min_normal(), number("0x1p" + row.at("min_normal").substr(2)));
    EXPECT_EQ(format.min_subnormal(), number("0x1p" + row.at("min_subnormal").substr(2)));
    EXPECT_EQ(format.has_infinity(), row.at("inf") == "yes");
    ++seen;
  }
  EXPECT_EQ(seen, known.size());
}

TEST(Format, EveryNarrowCodeAscendsAndSurvivesARoundTrip) {
  for (const Format format : {tf32, f16, bf16, e4m3, e5m2}) {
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
