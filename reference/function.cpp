#include "reference/function.hpp"

#include <cmath>

#include "reference/claim.hpp"
#include "reference/evaluate.hpp"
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

}  // namespace

Unary unary_of(Real function) {
  switch (function) {
    case Real::reciprocal: return mpfr_reciprocal;
    case Real::sqrt: return mpfr_sqrt;
    case Real::cbrt: return mpfr_cbrt;
    case Real::rcbrt: return mpfr_rcbrt;
    case Real::exp: return mpfr_exp;
    case Real::exp2: return mpfr_exp2;
    case Real::exp10: return mpfr_exp10;
    case Real::expm1: return mpfr_expm1;
    case Real::log: return mpfr_log;
    case Real::log2: return mpfr_log2;
    case Real::log10: return mpfr_log10;
    case Real::log1p: return mpfr_log1p;
    case Real::sin: return mpfr_sin;
    case Real::cos: return mpfr_cos;
    case Real::tan: return mpfr_tan;
    case Real::sinpi: return mpfr_sinpi;
    case Real::cospi: return mpfr_cospi;
    case Real::asin: return mpfr_asin;
    case Real::acos: return mpfr_acos;
    case Real::atan: return mpfr_atan;
    case Real::sinh: return mpfr_sinh;
    case Real::cosh: return mpfr_cosh;
    case Real::tanh: return mpfr_tanh;
    case Real::asinh: return mpfr_asinh;
    case Real::acosh: return mpfr_acosh;
    case Real::atanh: return mpfr_atanh;
    case Real::erf: return mpfr_erf;
    case Real::erfc: return mpfr_erfc;
    case Real::tgamma: return mpfr_gamma;
    case Real::lgamma: return mpfr_log_abs_gamma;
    case Real::j0: return mpfr_j0;
    case Real::floor: return mpfr_rint_floor;
    case Real::ceil: return mpfr_rint_ceil;
    case Real::trunc: return mpfr_rint_trunc;
    case Real::round: return mpfr_rint_round;
    case Real::rint: return mpfr_rint_roundeven;
    case Real::fraction: return mpfr_frac;
    case Real::j1: return mpfr_j1;
    case Real::y0: return mpfr_y0;
    case Real::y1: return mpfr_y1;
    default: return nullptr;
  }
}

Binary binary_of(Real function) {
  switch (function) {
    case Real::add: return mpfr_add;
    case Real::subtract: return mpfr_sub;
    case Real::multiply: return mpfr_mul;
    case Real::divide: return mpfr_div;
    case Real::fdim: return mpfr_dim;
    case Real::fmod: return mpfr_fmod;
    case Real::remainder: return mpfr_remainder;
    case Real::hypot: return mpfr_hypot;
    case Real::atan2: return mpfr_atan2;
    case Real::pow: return mpfr_pow;
    default: return nullptr;
  }
}

Interval evaluate(Call call, Rounding rounding, Precision precision) {
  const double x = call.x;
  const double y = call.y;
  const auto point = [&](double value) { return Interval(precision, value); };
  const auto unary = [&](Unary function) {
    return correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return function(r, exactly(x), to); });
  };
  const auto binary = [&](Binary function) {
    const mpfr_rnd_t direction = rounding == Rounding::down ? MPFR_RNDD : MPFR_RNDN;
    return correctly_rounded(
        precision, [&](Float& r, mpfr_rnd_t) { return function(r, exactly(x), exactly(y), direction); });
  };
  const bool regular = x != 0 && is_finite(x);

  switch (call.function) {
    case Real::identity: return point(x);
    case Real::rsqrt: return unary(x == 0 ? mpfr_reciprocal : mpfr_rec_sqrt);  // MPFR gives +inf at -0.
    case Real::erfcx: return erfcx(x, precision);
    case Real::normcdf: return normcdf(x, precision);
    case Real::erfinv: return erfinv(x, precision);
    case Real::erfcinv: return erfcinv(x, precision);
    case Real::normcdfinv: return normcdfinv(x, precision);
    case Real::j1: return std::isinf(x) ? point(1 / x) : unary(mpfr_j1);  // Odd, so -0 at -inf.
    case Real::y0: return x < 0 ? point(quiet_nan()) : unary(mpfr_y0);    // MPFR gives +0 at -inf.
    case Real::y1: return x < 0 ? point(quiet_nan()) : unary(mpfr_y1);
    case Real::i0: return bessel_i(0, x, precision);
    case Real::i1: return bessel_i(1, x, precision);
    case Real::logb:
      if (!regular) return point(x == 0 ? -infinity() : magnitude(x));
      return point(static_cast<double>(mpfr_get_exp(exactly(x)) - 1));
    case Real::significand: {
      long exponent = 0;
      return point(regular ? mpfr_get_d_2exp(&exponent, exactly(x), MPFR_RNDN) : x);
    }
    case Real::rhypot: {
      const Interval length = binary(mpfr_hypot);
      return outward(precision,
                     [&](Float& r, mpfr_rnd_t to) { mpfr_reciprocal(r, end(length, opposite(to)), to); });
    }
    default:
      return arity(call.function) == 1 ? unary(unary_of(call.function)) : binary(binary_of(call.function));
  }
}

Decision decide(Call call, double got, Format format, Rule rule, Depth depth) {
  return decide([&](Precision precision) { return evaluate(call, rule.rounding, precision); }, got, format,
                rule, depth);
}

bool encloses(Fine claim, Call call, Rounding rounding) {
  return !refutes(claim, [&](Precision precision) { return evaluate(call, rounding, precision); });
}

bool encloses(Enclosure claim, Call call, Rounding rounding) {
  if (is_finite(claim.mid) && claim.radius == infinity()) return true;
  // A radius can be as small as the truth's distance from `mid`, which takes up to 2^-1074 / 2^1023 to see.
  for (Precision precision = 64; precision <= 4096; precision *= 4) {
    const Interval truth = evaluate(call, rounding, precision);
    if (is_nan(claim.mid) || mpfr_nan_p(truth.low) != 0)
      return is_nan(claim.mid) && mpfr_nan_p(truth.low) != 0;
    if (!is_finite(claim.mid)) {
      return claim.mid > 0 ? mpfr_cmp_d(truth.low, 0x1p200) > 0 : mpfr_cmp_d(truth.high, -0x1p200) < 0;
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
