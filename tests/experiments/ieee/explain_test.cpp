#include "experiments/ieee/explain.hpp"

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "tests/support/support.hpp"

namespace ulplab::ieee {
namespace {

Row shown(const std::string& text, Format format, bool saturate = false) {
  return show_value(text, saturate, {.format = format}).rows[0];
}
double stored(const Row& row) { return row.worst.value_or(Witness{}).got; }

}  // namespace

TEST(Explain, FormatsAreThePublishedOnes) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, std::string> names{
      {"binary64", "f64"}, {"binary32", "f32"}, {"binary16", "f16"}, {"bfloat16", "bf16"}};
  const std::vector<TsvRow> published = read_shared_tsv("facts/formats.tsv");
  EXPECT_EQ(published.size(), describe_formats({}).rows.size());
  for (const TsvRow& row : published) {
    const std::string name = row.at("format").substr(0, row.at("format").find('('));
    const Json d =
        describe_formats(
            {.format =
                 choose_from("format", names.contains(name) ? names.at(name) : name, all_formats).format})
            .rows[0]
            .details;
    const auto power = [&](const char* column) {
      return row.at(column).starts_with("2^") ? Json(hex_text(number("0x1p" + row.at(column).substr(2))))
                                              : Json();
    };
    SCOPED_TRACE(name);
    for (const auto& [key, column] : {std::pair("bits", "bits"),
                                      {"exponent_bits", "exp_bits"},
                                      {"fraction_bits", "frac_bits"},
                                      {"bias", "bias"}}) {
      EXPECT_EQ(d[key].dump(), row.at(column));
    }
    EXPECT_EQ(number(d["max"]), number(row.at("max_hex")));
    EXPECT_EQ(d["min_normal"], power("min_normal"));
    EXPECT_EQ(d["min_subnormal"], power("min_subnormal"));
    EXPECT_EQ(d["infinity"], row.at("inf") == "yes");
    EXPECT_EQ(d["negative_zero"], row.at("neg_zero") == "yes");
    EXPECT_TRUE(row.at("nan_codes").starts_with("exp") ||
                d["nans"] == std::ranges::count(row.at("nan_codes"), 'x'));
  }
}

TEST(Explain, OneTenth) {
  const Json d = shown("0.1", f32).details;
  EXPECT_EQ(d["bits"], "0x3dcccccd");
  EXPECT_EQ(d["biased_exponent"], 123);
  EXPECT_EQ(d["exponent"], -4);
  EXPECT_EQ(d["stored"], "1.00000001490116119384765625e-01");
  EXPECT_NEAR(d.value("signed_ulp", 0.0), 0.2, 1e-15);
  EXPECT_EQ(d["below"], "0x1.999998p-4");
  EXPECT_EQ(d["above"], "0x1.99999cp-4");
}

TEST(Explain, TheErrorIsGivenHoweverSmallAndAfterSaturation) {
  EXPECT_EQ(shown("1e-400", f64).details["error"], "-1.0000000000000000e-400");
  EXPECT_EQ(shown("500", e4m3, true).details["error"], "-5.2000000000000000e+01");
}

TEST(Explain, CasesFromTheField) {
  EXPECT_EQ(stored(shown("464", e4m3)), 448);
  for (const char* text : {"465", "1000"}) {
    EXPECT_TRUE(is_nan(stored(shown(text, e4m3))));
    EXPECT_EQ(stored(shown(text, e4m3, true)), 448);
    EXPECT_EQ(shown(text, e4m3).details["other_overflow_rule"], "0x1.cp+8");
  }
  const Row twice = shown("0x1.00200004p0", f16);
  EXPECT_EQ(stored(twice), 1.0009765625);
  EXPECT_EQ(twice.details["by_way_of_f32"], "0x1p+0");
}

TEST(Explain, FormatsWithoutTheUsualSpecialValues) {
  EXPECT_EQ(shown("-1e-30", e4m3fnuz).details["bits"], "0x00");
  EXPECT_EQ(shown("inf", e5m2fnuz).details["bits"], "0x80");
  EXPECT_EQ(stored(shown("-1000", e2m1)), -6);
  EXPECT_TRUE(shown("nan", e2m1).skipped);
  EXPECT_EQ(shown("5", e8m0).details["bits"], "0x81");
  EXPECT_EQ(shown("1e-60", e8m0).details["bits"], "0x00");
  for (const char* text : {"0", "-2"}) EXPECT_EQ(shown(text, e8m0).details["bits"], "0xff");
}

TEST(Explain, EveryNarrowPatternIsShownAsItsOwnValueBetweenItsNeighbours) {
  for (const auto& [name, format] : std::span(all_formats).subspan(5)) {
    for (u64 code = 0; code <= format.max_code(); ++code) {
      const Json d = show_bits(std::to_string(code), {.format = format}).rows[0].details;
      ASSERT_EQ(shown(d["stored"], format).details["bits"], d["bits"]) << name;
      ASSERT_TRUE(code == format.max_code() || number(d["above"]) == decode(format, code + 1))
          << name << code;
      ASSERT_TRUE(code == 0 || number(d["below"]) == decode(format, code - 1)) << name << code;
    }
  }
}

}  // namespace ulplab::ieee
