#include "kernels/math/catalogue.hpp"

#include <regex>

#include "experiments/math/math.hpp"
#include "tests/support/support.hpp"

namespace ulplab::math {

TEST(Catalogue, HasEveryDocumentedBoundOfEveryRealFunction) {
  SKIP_WITHOUT_SHARED_DATA();
  // More than two arguments, or an integer argument or result.
  const std::regex out_of_scope(
      "r?norm[34]df?|(__)?fmaf?(_.*)?|ldexpf?|scalbl?nf?|ilogbf?|ll?r(int|ound)f?|[jy]nf?");
  const std::map<std::string, Format> format_of{
      {"binary64", f64}, {"binary32", f32}, {"binary16", f16}, {"bfloat16", bf16}};
  const std::map<std::string, Measure> measure_of{
      {"ulp", Measure::steps}, {"abs", Measure::absolute}, {"rel", Measure::relative}};
  for (const TsvRow& row : read_shared_tsv("facts/cuda_bounds.tsv")) {
    const std::string& name = row.at("function");
    if (std::regex_match(name, out_of_scope)) continue;
    std::vector<std::string> names{name};
    if (const size_t brace = name.find('{'); brace != std::string::npos) {
      const std::string stem = name.substr(0, brace);
      names = {stem + "rn", stem + "rz", stem + "ru", stem + "rd"};
    }
    const std::string& value = row.at("value");
    const std::string flag = row.at("flags").substr(0, row.at("flags").find(','));
    for (const Function& plain : chosen_functions({.functions = names}, format_of.at(row.at("format")))) {
      const Function function = flag.ends_with("=false") ? under_flags(plain, {flag}) : plain;
      if (value.starts_with("derived")) {
        EXPECT_TRUE(function.bounds.empty()) << name;
      } else if (value.starts_with("2+floor")) {
        EXPECT_EQ(value, fmt::format("{}+floor(abs({}*x)) ulp", function.bounds.at(0).limit,
                                     function.bounds[0].slope));
      } else if (row.at("kind") != "formula") {
        const double limit = value.starts_with("2^") ? std::exp2(number(value.substr(2))) : number(value);
        EXPECT_TRUE(std::ranges::any_of(function.bounds,
                                        [&](const Bound& bound) {
                                          return bound.measure == measure_of.at(row.at("kind")) &&
                                                 bound.limit == limit &&
                                                 bound.domain.spans.empty() == (row.at("domain") == "all");
                                        }))
            << name << " " << value;
      }
    }
  }
}

TEST(Catalogue, FlagsSelectTheBoundsThatAreDocumentedForThem) {
  const auto with = [](const char* name, const std::vector<std::string>& flags) {
    return under_flags(chosen_functions({.functions = {name}}, {})[0], flags);
  };
  EXPECT_EQ(with("sinf", {"--use_fast_math"}).bounds.at(0).measure, Measure::absolute);
  EXPECT_TRUE(with("tanf", {"-use_fast_math"}).bounds.empty());
  EXPECT_EQ(with("sqrtf", {"--use_fast_math", "--prec-sqrt=true"}).bounds.at(0).limit, 0);
  EXPECT_TRUE(with("erff", {"-ftz=true"}).flushes);
  EXPECT_FALSE(with("erff", {"-ftz=true"}).bounds.at(0).domain.contains(0x1p-130, 0));
  EXPECT_FALSE(with("erf", {"-ftz=true"}).flushes);
}

}  // namespace ulplab::math
