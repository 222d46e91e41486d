#include "reference/function.hpp"

#include <cmath>

#include "reference/special.hpp"
#include "reference/ziv.hpp"

namespace ulplab::reference {
namespace {

int mpfr_reciprocal(mpfr_ptr r, mpfr_srcptr x, mpfr_rnd_t to) { return mpfr_ui_div(r, 1, x, to); }
int mpfr_rcbrt(mpfr_ptr r, mpfr_srcptr x, mpfr_rnd_t to) { return mpfr_rootn_si(r, x, -3, to); }
int mpfr_log_abs_gamma(mpfr_ptr r, mpfr_srcptr x, mpfr_rnd_t to) {
  int sign = 0;
  return mpfr_lgamma(r, &sign, x, to);
}

// `rounding` only decides the sign of a sum that cancels exactly.
Interval evaluate(Call call, Rounding rounding, Precision precision) {
  const double x = call.x;
  const double y = call.y;
  const auto point = [&](double value) { return Interval(precision, value); };
  const auto unary = [&](int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) {
    return correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return function(r, exactly(x), to); });
  };
  const auto binary = [&](int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)) {
    const mpfr_rnd_t direction = rounding == Rounding::down ? MPFR_RNDD : MPFR_RNDN;
    return correctly_rounded(
        precision, [&](Float& r, mpfr_rnd_t) { return function(r, exactly(x), exactly(y), direction); });
  };
  const bool regular = x != 0 && is_finite(x);

  switch (call.function) {
    case Real::identity: return point(x);
    case Real::reciprocal: return unary(mpfr_reciprocal);
    case Real::sqrt: return unary(mpfr_sqrt);
    case Real::rsqrt: return unary(x == 0 ? mpfr_reciprocal : mpfr_rec_sqrt);  // MPFR gives +inf at -0.
    case Real::cbrt: return unary(mpfr_cbrt);
    case Real::rcbrt: return unary(mpfr_rcbrt);
    case Real::exp: return unary(mpfr_exp);
    case Real::exp2: return unary(mpfr_exp2);
    case Real::exp10: return unary(mpfr_exp10);
    case Real::expm1: return unary(mpfr_expm1);
    case Real::log: return unary(mpfr_log);
    case Real::log2: return unary(mpfr_log2);
    case Real::log10: return unary(mpfr_log10);
    case Real::log1p: return unary(mpfr_log1p);
    case Real::sin: return unary(mpfr_sin);
    case Real::cos: return unary(mpfr_cos);
    case Real::tan: return unary(mpfr_tan);
    case Real::sinpi: return unary(mpfr_sinpi);
    case Real::cospi: return unary(mpfr_cospi);
    case Real::asin: return unary(mpfr_asin);
    case Real::acos: return unary(mpfr_acos);
    case Real::atan: return unary(mpfr_atan);
    case Real::sinh: return unary(mpfr_sinh);
    case Real::cosh: return unary(mpfr_cosh);
    case Real::tanh: return unary(mpfr_tanh);
    case Real::asinh: return unary(mpfr_asinh);
    case Real::acosh: return unary(mpfr_acosh);
    case Real::atanh: return unary(mpfr_atanh);
    case Real::erf: return unary(mpfr_erf);
    case Real::erfc: return unary(mpfr_erfc);
    case Real::erfcx: return erfcx(x, precision);
    case Real::normcdf: return normcdf(x, precision);
    case Real::erfinv: return erfinv(x, precision);
    case Real::erfcinv: return erfcinv(x, precision);
    case Real::normcdfinv: return normcdfinv(x, precision);
    case Real::tgamma: return unary(mpfr_gamma);
    case Real::lgamma: return unary(mpfr_log_abs_gamma);
    case Real::j0: return unary(mpfr_j0);
    case Real::j1: return std::isinf(x) ? point(1 / x) : unary(mpfr_j1);  // Odd, so -0 at -inf.
    case Real::y0: return x < 0 ? point(quiet_nan()) : unary(mpfr_y0);    // MPFR gives +0 at -inf.
    case Real::y1: return x < 0 ? point(quiet_nan()) : unary(mpfr_y1);
    case Real::i0: return bessel_i(0, x, precision);
    case Real::i1: return bessel_i(1, x, precision);
    case Real::floor: return unary(mpfr_rint_floor);
    case Real::ceil: return unary(mpfr_rint_ceil);
    case Real::trunc: return unary(mpfr_rint_trunc);
    case Real::round: return unary(mpfr_rint_round);
    case Real::rint: return unary(mpfr_rint_roundeven);
    case Real::fraction: return unary(mpfr_frac);
    case Real::logb:
      if (!regular) return point(x == 0 ? -infinity() : magnitude(x));
      return point(static_cast<double>(mpfr_get_exp(exactly(x)) - 1));
    case Real::significand: {
      long exponent = 0;
      return point(regular ? mpfr_get_d_2exp(&exponent, exactly(x), MPFR_RNDN) : x);
    }
    case Real::add: return binary(mpfr_add);
    case Real::subtract: return binary(mpfr_sub);
    case Real::multiply: return binary(mpfr_mul);
    case Real::divide: return binary(mpfr_div);
    case Real::fdim: return binary(mpfr_dim);
    case Real::fmod: return binary(mpfr_fmod);
    case Real::remainder: return binary(mpfr_remainder);
    case Real::hypot: return binary(mpfr_hypot);
    case Real::rhypot: {
      const Interval length = binary(mpfr_hypot);
      return outward(precision,
                     [&](Float& r, mpfr_rnd_t to) { mpfr_reciprocal(r, end(length, opposite(to)), to); });
    }
    case Real::atan2: return binary(mpfr_atan2);
    case Real::pow: return binary(mpfr_pow);
  }
  __builtin_unreachable();
}

}  // namespace

Decision decide(Call call, double got, Format format, Rule rule, Depth depth) {
  return decide([&](Precision precision) { return evaluate(call, rule.rounding, precision); }, got, format,
                rule, depth);
}

bool encloses(Enclosure claim, Call call, Rounding rounding) {
  if (is_finite(claim.mid) && claim.radius == infinity()) return true;
  // A radius can be as small as the truth's distance from `mid`, which takes up to 2^-1074 / 2^1023 to see.
  for (Precision precision = 64; precision <= 4096; precision *= 4) {
    const Interval truth = evaluate(call, rounding, precision);
    if (is_nan(claim.mid) || mpfr_nan_p(truth.low) != 0)
      return is_nan(claim.mid) && mpfr_nan_p(truth.low) != 0;
    if (!is_finite(claim.mid)) {
      return claim.mid > 0 ? mpfr_cmp_d(truth.low, 0x1p1000) > 0 : mpfr_cmp_d(truth.high, -0x1p1000) < 0;
    }
    if (claim.radius == 0 && truth.is_point()) {
      return mpfr_cmp_d(truth.low, claim.mid) == 0 &&
             (mpfr_signbit(truth.low) != 0) == is_negative(claim.mid);
    }
    if (claim.side != 0 && truth.is_point() && mpfr_cmp_d(truth.low, claim.mid) == 0) return false;
    Float below(precision);
    Float above(precision);
    mpfr_sub_d(below, truth.low, claim.mid, MPFR_RNDD);
    mpfr_sub_d(above, truth.high, claim.mid, MPFR_RNDU);
    const double least = claim.side > 0 ? 0 : -claim.radius;
    const double most = claim.side < 0 ? 0 : claim.radius;
    if (mpfr_cmp_d(below, least) >= 0 && mpfr_cmp_d(above, most) <= 0) return true;
    if (mpfr_cmp_d(above, least) < 0 || mpfr_cmp_d(below, most) > 0) return false;
  }
  return false;
}

}  // namespace ulplab::reference
