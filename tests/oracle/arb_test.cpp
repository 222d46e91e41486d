#include "tests/oracle/arb.hpp"

#include <map>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "lab/random.hpp"
#include "reference/exact.hpp"
#include "reference/function.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab {
namespace {

using reference::Depth;

// Arb's own value, in many bits. NaN where it has no such function, or the truth is no real number.
Arb value_of(Real function, const Arb& x, const Arb& y) {
  using enum Real;
  const std::map<Real, void (*)(arb_ptr, arb_srcptr, slong)> unary{{identity, arb_set_round},
                                                                   {reciprocal, arb_inv},
                                                                   {sqrt, arb_sqrt},
                                                                   {rsqrt, arb_rsqrt},
                                                                   {exp, arb_exp},
                                                                   {expm1, arb_expm1},
                                                                   {log, arb_log},
                                                                   {log1p, arb_log1p},
                                                                   {sin, arb_sin},
                                                                   {cos, arb_cos},
                                                                   {tan, arb_tan},
                                                                   {sinpi, arb_sin_pi},
                                                                   {cospi, arb_cos_pi},
                                                                   {asin, arb_asin},
                                                                   {acos, arb_acos},
                                                                   {atan, arb_atan},
                                                                   {sinh, arb_sinh},
                                                                   {cosh, arb_cosh},
                                                                   {tanh, arb_tanh},
                                                                   {asinh, arb_asinh},
                                                                   {acosh, arb_acosh},
                                                                   {atanh, arb_atanh},
                                                                   {erf, arb_hypgeom_erf},
                                                                   {erfc, arb_hypgeom_erfc},
                                                                   {erfinv, arb_hypgeom_erfinv},
                                                                   {erfcinv, arb_hypgeom_erfcinv},
                                                                   {tgamma, arb_gamma},
                                                                   {floor, arb_floor},
                                                                   {ceil, arb_ceil}};
  const std::map<Real, void (*)(arb_ptr, arb_srcptr, arb_srcptr, slong)> binary{
      {add, arb_add},     {subtract, arb_sub}, {multiply, arb_mul}, {divide, arb_div},
      {hypot, arb_hypot}, {atan2, arb_atan2},  {pow, arb_pow}};
  if (unary.contains(function)) return Arb::of(unary.at(function), x);
  if (binary.contains(function)) return Arb::of(binary.at(function), x, y);
  const auto call = [](Real other, const Arb& a, const Arb& b = Arb(0)) { return value_of(other, a, b); };
  const Arb minus_root_two = call(multiply, Arb(-1), call(sqrt, Arb(2)));
  switch (function) {
    case cbrt: return call(multiply, x, call(pow, call(multiply, x, x), call(reciprocal, Arb(-3))));
    case rcbrt: return call(reciprocal, call(cbrt, x));
    case exp2: return call(pow, Arb(2), x);
    case exp10: return call(pow, Arb(10), x);
    case log2: return call(divide, call(log, x), call(log, Arb(2)));
    case log10: return call(divide, call(log, x), call(log, Arb(10)));
    case erfcx: return call(multiply, call(exp, call(multiply, x, x)), call(erfc, x));
    case normcdf: return call(divide, call(erfc, call(divide, x, minus_root_two)), Arb(2));
    case normcdfinv: return call(multiply, minus_root_two, call(erfcinv, call(add, x, x)));
    case lgamma: return call(log, call(hypot, call(tgamma, x)));
    case rhypot: return call(reciprocal, call(hypot, x, y));
    case j0:
    case j1: return Arb::of(arb_hypgeom_bessel_j, Arb(function == j1 ? 1 : 0), x);
    case y0:
    case y1: return Arb::of(arb_hypgeom_bessel_y, Arb(function == y1 ? 1 : 0), x);
    case i0:
    case i1: return Arb::of(arb_hypgeom_bessel_i, Arb(function == i1 ? 1 : 0), x);
    default: return Arb(quiet_nan());
  }
}

// Of a result two steps off. Gives whether Arb knew the truth well enough to say.
bool expect_arbs_figures(const Arb& truth, Format format,
                         const std::function<reference::Decision(double got)>& decide) {
  const double near = truth.toward_zero();
  if (arb_rel_accuracy_bits(truth) < 150 || !(magnitude(near) < format.max_finite() / 2) ||
      magnitude(near) < 0x1p-900)
    return false;
  const double unit = std::ldexp(1.0, std::max(std::ilogb(near), format.emin()) - format.fraction_bits);
  // A ball around a tie or a power of two leaves the rounding or the ULP open.
  if (arb_is_exact(truth) == 0 && arb_contains_int(Arb::of(arb_div, truth, Arb(unit / 2))) != 0) return false;
  const double rounded = Arb::of(arb_div, truth, Arb(unit)).nearest_integer() * unit;
  const double got = rounded - with_sign(near < 0, 2 * unit);
  const double error = magnitude(Arb::of(arb_sub, Arb(got), truth).toward_zero()) / unit;
  const reference::Decision decision = decide(got);
  EXPECT_EQ(decision.rounded, rounded);
  EXPECT_NEAR(decision.outcome.ulp, error, 2e-15);
  EXPECT_GE(decision.outcome.ulp, error);
  const Arb printed(decision.exact.value_or("nan"));
  EXPECT_LT(magnitude(Arb::of(arb_div, Arb::of(arb_sub, printed, truth), truth).toward_zero()), 1e-39);
  return true;
}

double drawn(Draws& draws, Format format) {
  const double size =
      std::ldexp(1 + draws.fraction(), draws.among({draws.within(-2, 3), draws.within(-30, 9)}));
  return round_to(format, draws.among({size, size, -size, 1 - size})).value;
}

TEST(Arb, AgreesOnEveryFunctionThatItHas) {
  using enum Real;
  for (int index = 0; index < real_count; ++index) {
    const auto function = static_cast<Real>(index);
    if (is_one_of(function, trunc, round, rint, fraction, logb, significand, fdim, fmod, remainder)) continue;
    Draws draws{1};
    int checked = 0;
    for (int i = 0; i < 240; ++i) {
      const Format format = std::array{f64, f32, f16, bf16}[i % 4];
      const reference::Call call{function, drawn(draws, format), drawn(draws, format)};
      SCOPED_TRACE(
          fmt::format("function {} at {:a}, {:a} in {} bits", index, call.x, call.y, format.precision()));
      checked += static_cast<int>(expect_arbs_figures(
          value_of(function, Arb(call.x), Arb(call.y)), format,
          [&](double got) { return reference::decide(call, got, format, {}, Depth::figures); }));
    }
    EXPECT_GT(checked, 40) << index;
  }
}

Array drawn_array(Draws& draws, size_t count) {
  Array values(f64, count);
  for (size_t i = 0; i < count; ++i) values.set(i, drawn(draws, f64));
  return values;
}

TEST(Arb, AgreesOnDotProductsAndMeans) {
  Draws draws{2};
  for (size_t n = 1; n < 100; ++n) {
    const Array x = drawn_array(draws, n);
    const Array y = drawn_array(draws, n);
    Arb dot(0);
    for (size_t i = 0; i < n; ++i) arb_addmul(dot, Arb(x[i]), Arb(y[i]), Arb::bits);
    const reference::Exact mean = reference::total(x, &y, 0, n).sum.over(n);
    EXPECT_TRUE(expect_arbs_figures(Arb::of(arb_div, dot, Arb(static_cast<double>(n))), f64,
                                    [&](double got) { return mean.decide(got, f64, Depth::figures); }));
  }
}

TEST(Arb, AgreesOnLinearSystems) {
  Draws draws{3};
  for (const slong n : {1, 2, 7, 30}) {
    const Array a = drawn_array(draws, n * n);
    const Array b = drawn_array(draws, n);
    arb_mat_t matrix;
    arb_mat_t x;
    arb_mat_init(matrix, n, n);
    arb_mat_init(x, n, 1);
    for (slong i = 0; i < n * n; ++i) arb_set_d(arb_mat_entry(matrix, i / n, i % n), a[i]);
    for (slong i = 0; i < n; ++i) arb_set_d(arb_mat_entry(x, i, 0), b[i]);
    ASSERT_NE(arb_mat_solve(x, matrix, x, Arb::bits), 0);
    const reference::Solution solution(a, b, 1);
    for (slong i = 0; i < n; ++i) {
      EXPECT_TRUE(expect_arbs_figures(Arb::of(arb_set_round, arb_mat_entry(x, i, 0)), f64, [&](double got) {
        return solution.decide(i, got, f64, Depth::figures).decision;
      }));
    }
    arb_mat_clear(matrix);
    arb_mat_clear(x);
  }
}

}  // namespace
}  // namespace ulplab
