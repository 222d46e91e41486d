#include "reference/special.hpp"

#include <cmath>
#include <numbers>

#include "lab/failure.hpp"
#include "ulplab/detail/portable.hpp"

namespace ulplab::reference {
namespace {

Interval root_two(Precision precision) {
  return correctly_rounded(precision, [](Float& r, mpfr_rnd_t to) { return mpfr_sqrt_ui(r, 2, to); });
}

Float square(double x) {
  Float result(106);
  mpfr_sqr(result, exactly(x), MPFR_RNDN);
  return result;
}

// x sqrt(pi) erfcx(x) ~ sum of (-1)^k (2k - 1)!! / (2x^2)^k. The remainder is smaller than the first term
// left out (DLMF 7.12(i)), and the terms fall to about exp(-x^2), so x^2 > precision is enough.
Interval erfcx_asymptotic(double x, Precision precision) {
  const Precision working = precision + 32;
  const Float x2 = square(x);
  Float term(working, 1);
  Float sum(working, 1);
  for (long k = 1; mpfr_get_exp(term) > -precision - 8; ++k) {
    mpfr_mul_si(term, term, 1 - (2 * k), MPFR_RNDN);
    mpfr_div(term, term, x2, MPFR_RNDN);
    mpfr_div_2ui(term, term, 1, MPFR_RNDN);
    mpfr_add(sum, sum, term, MPFR_RNDN);
  }
  // 2^-precision covers the remainder and a few roundings a term at the working precision.
  return outward(working, [&](Float& r, mpfr_rnd_t to) {
    Float scale(working);
    mpfr_const_pi(scale, opposite(to));
    mpfr_sqrt(scale, scale, opposite(to));
    mpfr_mul_d(scale, scale, x, opposite(to));
    mpfr_set_si_2exp(r, to == MPFR_RNDD ? -1 : 1, -precision, to);
    mpfr_add(r, r, sum, to);
    mpfr_div(r, r, scale, to);
  });
}

// A root of erf(t) = target, or of erfc(t) = target, to about 60 bits. log erfc is concave and erf is
// concave for t > 0, so Newton's method converges monotonically from these starts.
long double first_guess(bool complement, long double target) {
  constexpr long double slope = 2 * std::numbers::inv_sqrtpi_v<long double>;
  long double t = complement ? std::sqrt(-std::log(target)) : 0;
  for (int step = 0; step < 8; ++step) {
    const long double derivative = slope * std::exp(-t * t);
    t += complement ? std::log(std::erfc(t) / target) * std::erfc(t) / derivative
                    : (target - std::erf(t)) / derivative;
  }
  return t;
}

// Solves erf(t) = target or erfc(t) = target, for 0 < target <= 1/2. Newton's method only proposes the
// answer: what proves it is that the function, rounded the unfavourable way, straddles the target.
Interval solve(bool complement, double target, Precision precision) {
  const Precision working = precision + 32;
  const auto function = complement ? mpfr_erfc : mpfr_erf;
  Float t(working);
  Float value(working);
  Float step(working);
  Float half_root_pi(working);
  mpfr_const_pi(half_root_pi, MPFR_RNDN);
  mpfr_sqrt(half_root_pi, half_root_pi, MPFR_RNDN);
  mpfr_div_2ui(half_root_pi, half_root_pi, 1, MPFR_RNDN);
  mpfr_set_ld(t, first_guess(complement, target), MPFR_RNDN);

  for (Precision good = 50; good < 64 * precision; good *= 2) {
    function(value, t, MPFR_RNDN);
    mpfr_sub_d(value, value, target, MPFR_RNDN);
    mpfr_sqr(step, t, MPFR_RNDN);
    mpfr_exp(step, step, MPFR_RNDN);
    mpfr_mul(step, step, half_root_pi, MPFR_RNDN);
    mpfr_mul(step, step, value, MPFR_RNDN);
    (complement ? mpfr_add : mpfr_sub)(t, t, step, MPFR_RNDN);
    if (2 * good < precision) continue;

    Interval root = outward(working, [&](Float& r, mpfr_rnd_t to) {
      mpfr_div_2si(r, t, precision, to);
      (to == MPFR_RNDD ? mpfr_sub : mpfr_add)(r, t, r, to);
    });
    function(value, complement ? root.high : root.low, MPFR_RNDU);
    if (mpfr_cmp_d(value, target) >= 0) continue;
    function(value, complement ? root.low : root.high, MPFR_RNDD);
    if (mpfr_cmp_d(value, target) > 0) return root;
  }
  throw MachineError("the reference could not bracket the inverse error function at {:a}", target);
}

}  // namespace

Interval erfcx(double x, Precision precision) {
  if (!is_finite(x)) return Interval(precision, x > 0 ? 0 : -x);
  if (x > 0 && x * x > static_cast<double>(precision)) return erfcx_asymptotic(x, precision);
  Interval result = product(
      correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return mpfr_exp(r, square(x), to); }),
      correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return mpfr_erfc(r, exactly(x), to); }),
      precision);
  // erfcx falls through 1 at 0.
  if (x > 0) mpfr_min(result.high, result.high, exactly(1), MPFR_RNDU);
  return result;
}

// erfc(-x / sqrt 2) / 2. The argument has extra bits because erfc magnifies its error by about x^2.
Interval normcdf(double x, Precision precision) {
  const Interval root = root_two(precision + 64);
  return outward(precision, [&](Float& r, mpfr_rnd_t to) {
    Float argument(precision + 64);
    mpfr_d_div(argument, -x, end(root, x > 0 ? opposite(to) : to), opposite(to));
    mpfr_erfc(r, argument, to);
    mpfr_div_2ui(r, r, 1, to);
  });
}

// The subtractions here and in erfcinv are exact, by Sterbenz's lemma.
Interval erfinv(double x, Precision precision) {
  if (x == 0) return Interval(precision, x);
  if (x < 0) return negated(erfinv(-x, precision));
  if (x <= 0.5) return solve(false, x, precision);
  if (x < 1) return solve(true, 1 - x, precision);
  return Interval(precision, x == 1 ? infinity() : quiet_nan());
}

Interval erfcinv(double x, Precision precision) {
  if (!(x >= 0 && x <= 2)) return Interval(precision, quiet_nan());
  if (x == 0) return Interval(precision, infinity());
  return x < 0.5 ? solve(true, x, precision) : erfinv(1 - x, precision);
}

// -sqrt 2 erfcinv(2x).
Interval normcdfinv(double x, Precision precision) {
  if (x == 0.5) return Interval(precision, 0);
  if (x > 0.5) return negated(normcdfinv(1 - x, precision));
  return negated(product(erfcinv(2 * x, precision), root_two(precision), precision));
}

// The sum of (x/2)^(2k + order) / (k! (k + order)!). The terms are positive, so rounding them all one way
// gives a bound; once each is under half of the one before, the tail is smaller than the last term added.
Interval bessel_i(unsigned order, double x, Precision precision) {
  if (is_negative(x)) return order == 0 ? bessel_i(0, -x, precision) : negated(bessel_i(1, -x, precision));
  if (!is_finite(x)) return Interval(precision, x);
  if (x == 0) return Interval(precision, order == 0 ? 1 : 0);
  const Precision working = precision + 16;
  if (x > 800) {  // Both functions exceed 2^1100 here, beyond every format.
    Interval beyond(working, infinity());
    mpfr_set_ui_2exp(beyond.low, 1, 1100, MPFR_RNDD);
    return beyond;
  }
  const Float x2 = square(x);
  return outward(working, [&](Float& sum, mpfr_rnd_t to) {
    Float term(working, order == 0 ? 1 : x);
    mpfr_div_2ui(term, term, order, to);
    mpfr_set(sum, term, to);
    for (unsigned long k = 1;; ++k) {
      mpfr_mul(term, term, x2, to);
      mpfr_div_ui(term, term, 4 * k * (k + order), to);
      mpfr_add(sum, sum, term, to);
      if (static_cast<double>(k) > x && mpfr_get_exp(term) < mpfr_get_exp(sum) - working) break;
    }
    if (to == MPFR_RNDU) mpfr_add(sum, sum, term, to);
  });
}

}  // namespace ulplab::reference
