#include "kernels/math/formula_screen.hpp"

#include "experiments/math/prepare.hpp"
#include "experiments/math/range.hpp"
#include "experiments/math/true_function.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "reference/formula/truth.hpp"
#include "tests/support/random_formula.hpp"
#include "tests/support/support.hpp"

namespace ulplab::math {
namespace {

// ULPLAB_FORMULAS asks for a longer run.
u64 formula_count() {
  const char* const wanted = std::getenv("ULPLAB_FORMULAS");
  return wanted != nullptr ? std::stoull(wanted) : 500;
}

double moderate_input(u64 key, u64 index) {
  int exponent = 0;
  return std::ldexp(std::frexp(random_value(f32, key, index), &exponent),
                    3 - static_cast<int>(index * index % 23));
}

}  // namespace

TEST(FormulaScreen, AlwaysHoldsMpfrsValue) {
  u64 narrow = 0;
  u64 tried = 0;
  for (u64 key = 0; key < formula_count(); ++key) {
    const std::string text = with_rare_functions(random_formula(key, 4).text, key);
    const Formula formula = read_reference(text).formula;
    const auto screen = host_balls(formula);
    std::vector<double> inputs{0.0,        -0.0,        1,           -1,       0.5, 2,
                               infinity(), -infinity(), quiet_nan(), 0x1p-149, 800, -800};
    for (u64 i = 0; i < 8; ++i)
      inputs.insert(inputs.end(), {random_value(f32, key, i), moderate_input(key, i)});
    for (const double x : inputs) {
      const Ball ball = screen(x, 0);
      const Enclosure enclosure = balls::enclosure_of(ball);
      EXPECT_FALSE(reference::refutes(ball, {&formula, formula.root, x}))
          << fmt::format("{} at {:a}", text, x);
      EXPECT_FALSE(reference::refutes(enclosure, {&formula, formula.root, x}))
          << fmt::format("{} at {:a}", text, x);
      narrow +=
          static_cast<u64>(!(enclosure.radius > std::max(magnitude(enclosure.mid) * 0x1p-36, 0x1p-200)));
      ++tried;
    }
  }
  EXPECT_GT(narrow, tried * 4 / 5) << "a screen that knows nothing is never wrong";
}

TEST(FormulaScreen, AndTheDecisionAgreeWithAPlainEvaluation) {
  u64 compared = 0;
  for (u64 key = 0; key < formula_count(); ++key) {
    const RandomFormula drawn = random_formula(~key, 3);
    const Formula formula = read_reference(drawn.text).formula;
    for (u64 i = 0; i < 6; ++i) {
      const double x = moderate_input(key, i);
      Plain plain = 0;
      try {
        plain = drawn.value(x);
      } catch (const std::range_error&) {
        continue;
      }
      // Outside these the plain value may be its own rounding error.
      if (!(abs(plain) > 1e-100 && abs(plain) < 1e100)) continue;
      SCOPED_TRACE(fmt::format("{} at {:a}", drawn.text, x));
      const Ball ball = host_balls(formula)(x, 0);
      const Plain slack = abs(plain) * 1e-150;
      EXPECT_FALSE(plain - ball.head < ball.tail.low - slack || plain - ball.head > ball.tail.high + slack ||
                   is_nan(ball.head));
      const auto decision =
          reference::decide({&formula, formula.root, x}, 0, f64, reference::Depth::rounding);
      if (!decision) continue;
      EXPECT_LE(abs(plain - decision->rounded), ulp(f64, decision->rounded) / 2 + slack);
      ++compared;
    }
  }
  EXPECT_GT(compared, 3 * formula_count());
}

TEST(FormulaScreen, AFalseClaimIsRefuted) {
  const Formula formula = read_reference("1+erf(x)").formula;
  const reference::FormulaCall call{&formula, formula.root, -6};
  EXPECT_TRUE(reference::refutes(Enclosure{0, 0}, call));
  EXPECT_TRUE(reference::refutes(Enclosure{2.1519e-17, 1e-25}, call));
  EXPECT_TRUE(reference::refutes(Enclosure{0, 1e-16, -1}, call));
  EXPECT_TRUE(reference::refutes(Ball{quiet_nan()}, call));
  const Enclosure found = balls::enclosure_of(host_balls(formula)(-6, 0));
  EXPECT_NEAR(found.mid, 2.1519736712498913e-17, 1e-30);
  EXPECT_LT(found.radius, 1e-30);
}

TEST(FormulaScreen, SettlesTheActivationsWithoutMpfr) {
  for (const char* truth :
       {"1/(1+exp(-x))", "max(x,0)+log1p(exp(-abs(x)))", "log(1+exp(x))", "x/(1+exp(-x))",
        "x/2*erfc(-x/sqrt(2))", "x/2*(1+erf(x/sqrt(2)))", "x/2*(1+tanh(0.8*(x+0.044715*x*x*x)))",
        "x*tanh(log1p(exp(x)))", "x>0?x:expm1(x)"}) {
    const Formula formula = read_reference(truth).formula;
    const auto screen = host_balls(formula);
    int open = 0;
    for (u64 i = 0; i < 4000; ++i) {
      const Enclosure found = balls::enclosure_of(screen(random_value(f32, 1, i), 0));
      open += assess(f32, {}, round_to(f32, found.mid).value, found, false,
                     [](const Assessment& a) { return a.settled ? 0 : 1; });
    }
    EXPECT_EQ(open, 0) << truth;
  }
}

namespace {

// Among the near-ties, in the cancellation, and where results underflow and e^x overflows.
void expect_the_counts_of_mpfr(const Settings& settings) {
  for (const char* range : {"0:3e-42", "-5.5005:-5.5", "-14.3:-14.299", "-88.73:-88.72"}) {
    const Options options{.range = range,
                          .expressions = {"0.5f*x*(1+erff(x*0.70710678f))", "x/(1+expf(-x))"}};
    const std::vector<Subject> subjects = chosen_subjects(options, settings);
    const std::vector<Prepared> prepared = prepare(subjects, {}, settings.device);
    for (size_t i = 0; i < subjects.size(); ++i) {
      const Function& function = subjects[i].function;
      const TrueFunction truth{criteria_of(function), function.truth};
      const auto engine = prepared[i].engine(truth.criteria);
      const Row row = row_for(*engine, function, options, settings);
      const Span span = parse_range(range, f32, 1)[0];
      std::vector<Tile> points(row.count);
      for (u64 k = 0; k < row.count; ++k)
        points[k].box = single({std::min(encode(f32, span.low), encode(f32, span.high)) + k});
      const std::vector<u64> results = engine->evaluate(points);
      Tally tally;
      for (size_t k = 0; k < points.size(); ++k) {
        const auto decision = truth.decide(decode(f32, points[k].front().x), 0, decode(f32, results[k]),
                                           reference::Depth::rounding);
        tally.add(decision.value_or(reference::Decision{{.special_mismatch = true}}).outcome, k);
      }
      SCOPED_TRACE(function.name + " on " + range);
      EXPECT_GT(row.count, 1000);
      EXPECT_EQ(row.misrounded, tally.misrounded);
      EXPECT_EQ(row.flushed, tally.flushed.count);
      EXPECT_EQ(row.special_mismatches, tally.special_mismatches.count);
      EXPECT_NEAR(row.max_ulp.value_or(-1), tally.peaks[Measure::ulp].value, 1e-8);
    }
  }
}

}  // namespace

TEST(FormulaScreen, GivesTheCountsOfMpfr) { expect_the_counts_of_mpfr({}); }

using GpuFormulaScreen = GpuTest;

TEST_F(GpuFormulaScreen, GivesTheCountsOfMpfr) { expect_the_counts_of_mpfr(on_gpu); }

// A sweep audits thousands of the GPU's enclosures against MPFR, and throws if one misses.
TEST_F(GpuFormulaScreen, HoldsMpfrsValueOnRandomFormulas) {
  for (u64 key = 0; key < 10; ++key) {
    const std::string text =
        with_rare_functions(random_formula(key, 3).text + "+" + random_formula(~key, 3).text, key);
    const Options options{
        .samples = 1 << 20, .confirm_limit = 0, .binades = false, .expressions = {"x"}, .reference = text};
    EXPECT_GE(run(options, on_gpu).rows[0].details["audited"], 4096) << text;
  }
}

}  // namespace ulplab::math
