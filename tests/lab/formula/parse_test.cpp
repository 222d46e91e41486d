#include "lab/formula/parse.hpp"

#include "experiments/math/true_function.hpp"
#include "reference/formula/truth.hpp"
#include "tests/support/support.hpp"

namespace ulplab {
namespace {

std::optional<double> true_value(const Parsed& parsed, double x, double y = 0) {
  const auto decision =
      reference::decide({&parsed.formula, parsed.formula.root, x, y}, 0, f64, reference::Depth::rounding);
  return decision ? std::optional(decision->rounded) : std::nullopt;
}

}  // namespace

TEST(Formula, MeansWhatCMeans) {
  for (const auto& [text, value] :
       std::vector<std::pair<const char*, double>>{{"1+2*x-y/4", 7.5},
                                                   {"x-y-1", 4},
                                                   {"x/y/2", -0.75},
                                                   {"-x*-y", -6},
                                                   {"x>y?x<0?1:2:3", 2},
                                                   {"x>2&&y>0||!x", 0},
                                                   {"(x>=3)+(x==3)+(y!=y)", 2},
                                                   {"(int)(x/y)", -1},
                                                   {"(float)(x+1e-9)-x", 1e-9},
                                                   {"static_cast<double>(x)*float(y)", -6},
                                                   {"0.1f", static_cast<double>(0.1F)},
                                                   {"0.1", 0.1},
                                                   {"0x1.8p1f+.5e1+0x10", 24},
                                                   {"fmaf(x,y,1)", -5},
                                                   {"min(x,y)*max(x,y)*abs(y)", -12},
                                                   {"std::pow(y,x)", -8},
                                                   {"__fdividef(x,y)", -1.5},
                                                   {"__expf(x-3)", 1},
                                                   {"copysignf(x,y)", -3},
                                                   {"ldexpf(x,2)", 12},
                                                   {"fmaxf(NAN,y)", -2},
                                                   {"x*0.1*10-x", 3 * 0x1p-54}}) {
    EXPECT_EQ(true_value(math::read_code(text), 3, -2), value) << text;
  }
}

TEST(Formula, AReferenceHasExactDecimalsAndPi) {
  EXPECT_EQ(true_value(math::read_reference("x*0.1*10-x"), 3), 0);
  EXPECT_EQ(true_value(math::read_reference("1/2"), 0), 0.5);
  EXPECT_EQ(true_value(math::read_reference("pi-x"), 0x1.921fb54442d18p+1), 0x1.1a62633145c07p-53);
}

TEST(Formula, ExactZerosTerminate) {
  for (const char* text : {"x-x", "sin(x)-sin(x)", "x*(1/x)-1", "(x+1)*(x-1)-x*x+1",
                           "sin(x)*sin(x)+cos(x)*cos(x)-1", "log(exp(x))-x"})
    EXPECT_EQ(true_value(math::read_reference(text), 0.7), 0) << text;
}

TEST(Formula, OverflowInsideIsNeverAValue) {
  EXPECT_EQ(true_value(math::read_reference("log(1+exp(x))"), 1e30), 1e30);
  EXPECT_EQ(true_value(math::read_reference("log(2+exp(x))"), 1e30), std::nullopt);
  EXPECT_EQ(true_value(math::read_reference("exp(x)/exp(x+1)"), 1e30), std::nullopt);
  EXPECT_EQ(true_value(math::read_reference("exp(-x)*exp(x)"), 1e30), std::nullopt);
  EXPECT_EQ(true_value(math::read_reference("1/(1+exp(x))"), 1e30), 0);
}

TEST(Formula, AMistakeIsRefusedAtItsColumn) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"x+*2", "column 3: a value should come before '*'\n  x+*2\n    ^"},
           {"sinf(x", "column 5: this '(' is never closed"},
           {"x)", "column 2"},
           {"x^2", "write pow"},
           {"x**2", "write pow"},
           {"2x", "a product needs its *"},
           {"x+z", "column 3: unknown name 'z'"},
           {"gelu(x)", "state the truth with --ref"},
           {"powf(x)", "takes 2 arguments"},
           {"1/2*x", "divides two integers"},
           {"x?1", "':' is missing"},
           {"x\xe2\x88\x92"
            "1",
            "column"},
           {"010*x", "octal"},
           {"1e99f", "out of range"},
           {" ", "empty"},
           {std::string(5000, 'x'), "the limit is 4,096"},
           {std::string(65, '(') + "x" + std::string(65, ')'), "limit of 64"},
           {std::string(99, '!') + "x", "limit of 64"}}) {
    EXPECT_THAT(refusal([&code = text] { math::read_code(code); }), HasSubstr(message));
  }
}

}  // namespace ulplab
