#include "lab/numeric/double_double.hpp"

#include <mpfr.h>

#include "lab/numeric/dot2.hpp"
#include "lab/numeric/double_double_functions.hpp"
#include "lab/random.hpp"
#include "tests/support/support.hpp"

namespace ulplab {
namespace {

// With more bits than lie between the largest double and the least.
struct Long {
  mpfr_t value{};

  explicit Long(std::initializer_list<double> terms = {0}) {
    mpfr_init2(value, 2400);
    mpfr_set_d(value, -0.0, MPFR_RNDN);
    for (const double term : terms) mpfr_add_d(value, value, term, MPFR_RNDN);
  }
  Long(const Long&) = delete;
  Long& operator=(const Long&) = delete;
  ~Long() { mpfr_clear(value); }

  [[nodiscard]] bool lies_in(DoubleDouble x) const {
    if (!x.known()) return true;
    if (!is_finite(x.high) || mpfr_number_p(value) == 0)
      return is_nan(x.high) ? mpfr_nan_p(value) != 0
                            : mpfr_inf_p(value) != 0 && mpfr_cmp_d(value, x.high) == 0;
    return mpfr_greaterequal_p(value, Long({x.high, x.low, -x.radius}).value) != 0 &&
           mpfr_lessequal_p(value, Long({x.high, x.low, x.radius}).value) != 0;
  }
};

struct Operated {
  const char* name;
  DoubleDouble (*own)(DoubleDouble, DoubleDouble);
  int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
};

template <int (*F)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
int of_first(mpfr_ptr r, mpfr_srcptr a, mpfr_srcptr /*b*/, mpfr_rnd_t to) {
  return F(r, a, to);
}

constexpr auto operated =
    std::to_array<Operated>({{"+", [](auto a, auto b) { return a + b; }, mpfr_add},
                             {"*", [](auto a, auto b) { return a * b; }, mpfr_mul},
                             {"/", [](auto a, auto b) { return a / b; }, mpfr_div},
                             {"sqrt", [](auto a, auto) { return square_root(a); }, of_first<mpfr_sqrt>},
                             {"exp", [](auto a, auto) { return exponential(a); }, of_first<mpfr_exp>},
                             {"log", [](auto a, auto) { return natural_log(a); }, of_first<mpfr_log>}});

// At the ends of the operands' intervals. Gives whether anything was claimed.
bool expect_to_enclose(const Operated& operation, DoubleDouble a, DoubleDouble b) {
  const DoubleDouble got = operation.own(a, b);
  const auto end = [](DoubleDouble x, int side) {
    return x.low == 0 && x.radius == 0 ? Long({x.high}) : Long({x.high, x.low, side * x.radius});
  };
  for (int corner = 0; corner < 4 && got.known(); ++corner) {
    Long truth;
    operation.exact(truth.value, end(a, corner < 2 ? 1 : -1).value, end(b, corner % 2 == 0 ? 1 : -1).value,
                    MPFR_RNDN);
    EXPECT_TRUE(truth.lies_in(got)) << fmt::format("{} of {:a} {:a} {:a} and {:a} {:a} {:a}", operation.name,
                                                   a.high, a.low, a.radius, b.high, b.low, b.radius);
  }
  return got.known();
}

DoubleDouble drawn(Draws& draws, int exponent, bool vague) {
  const double high =
      std::ldexp(draws.among({1.0, -1.0, 1 + draws.fraction(), -1 - draws.fraction()}), exponent);
  const Split<double> parts =
      two_sum(high, high * 0x1p-53 * (draws.fraction() - 0.5) * draws.among({0, 1, 1}));
  return {parts.value, parts.error,
          vague ? magnitude(high) * power_of_two(-draws.among({1, 2, 3, 20, 53, 100})) : 0};
}

TEST(DoubleDouble, IsTightOnOrdinaryNumbers) {
  Draws draws{1};
  for (int i = 0; i < 300; ++i) {
    DoubleDouble a = drawn(draws, draws.within(-9, 8), false);
    if (a.high < 0) a = -a;
    const DoubleDouble b = drawn(draws, draws.within(-9, 8), false);
    for (const Operated& operation : operated) {
      ASSERT_TRUE(expect_to_enclose(operation, a, b));
      ASSERT_LT(operation.own(a, b).radius, 0x1p-80 * larger(1.0, magnitude(operation.own(a, b).high)));
    }
  }
}

TEST(DoubleDouble, EnclosesTheTruthWithRadiiAndNearUnderflowAndOverflow) {
  Draws draws{2};
  const auto any = [&] {
    const int exponent =
        draws.among({draws.within(-2, 10), draws.within(-1074, -950), draws.within(950, 1023),
                     draws.within(-545, -440), draws.within(500, 520)});
    return drawn(draws, exponent, draws.below(2) == 0);
  };
  for (const Operated& operation : operated) {
    int claims = 0;
    for (int i = 0; i < 1500; ++i) claims += static_cast<int>(expect_to_enclose(operation, any(), any()));
    EXPECT_GT(claims, 500) << operation.name;
  }
}

TEST(DoubleDouble, FollowsIeeeAtSpecialValuesAndKeepsWhatIsUnknownSo) {
  const std::vector<DoubleDouble> values{{0},          {-0.0},        {1},           {-3},
                                         {infinity()}, {-infinity()}, {quiet_nan()}, {0, 0, 1},
                                         {1, 0, 2},    {-1, 0, 1},    {-1, 0, 0.1}};
  for (const Operated& operation : operated) {
    for (const DoubleDouble& a : values) {
      for (const DoubleDouble& b : values)
        EXPECT_TRUE(expect_to_enclose(operation, a, b) || a.radius + b.radius > 0)
            << operation.name << a.high << b.high;
      EXPECT_FALSE(operation.own(DoubleDouble::unknown(), a).known()) << operation.name;
    }
  }
}

TEST(TwoSum, IsExactUpToOverflow) {
  for (u64 i = 0; i < 2000; ++i) {
    const double a = i % 4 == 0 ? f64.max_finite() : random_value(f64, 1, i);
    const double b = i % 2 == 0 ? -a * random_fraction(2, i) : random_value(f64, 2, i) / 2;
    const Split<double> sum = two_sum(b, a);
    ASSERT_TRUE(!is_finite(a + b) || Long({a, b}).lies_in({sum.value, sum.error})) << i;
  }
}

TEST(Dot2, StaysWithinItsRadius) {
  for (u64 trial = 0; trial < 50; ++trial) {
    Draws draws{trial};
    DoubleDouble sum;
    double noise = 0;
    Long truth;
    for (int k = 0; k < 100; ++k) {
      const double a = drawn(draws, draws.within(-60, 60), false).high;
      const double b = k % 10 == 9 ? -sum.high / a : draws.fraction();
      noise += noise_of(dot2_step(sum.high, sum.low, a, b));
      mpfr_fma(truth.value, Long({a}).value, Long({b}).value, truth.value, MPFR_RNDN);
    }
    ASSERT_TRUE(truth.lies_in({sum.high, sum.low, dot2_radius(102, noise)})) << trial;
  }
}

}  // namespace
}  // namespace ulplab
