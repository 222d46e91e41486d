// Binary64 enclosures of the real functions, at arguments that are binary32 values.
//
// The binary64 functions of CUDA and glibc are documented to be within 10 steps, or 2^-48.6 of the result.
// The radius here is 2^-47 of it. That is an assumption, so every sweep audits it against MPFR.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "kernels/math/fine/special.hpp"
#include "lab/numeric/enclosure.hpp"
#include "lab/numeric/real.hpp"
#include "lab/numeric/two_over_pi.hpp"
#include "lab/numeric/two_sum.hpp"

namespace ulplab::math {
namespace screens {

inline constexpr double pi = nearest_pi;

// Documented, as above.
inline constexpr double relative_radius = 0x1p-47;
// Proven: a correctly rounded value is within u of itself, which is doubled for this product's rounding.
inline constexpr double rounding_radius = 0x1p-52;
// Far below half of any screened format's least subnormal, and far above where binary64 loses bits.
inline constexpr double underflow_radius = 0x1p-200;

ULPLAB_HD Enclosure unknown() { return {0, infinity()}; }
ULPLAB_HD Enclosure exact(double value) { return {value, 0}; }
ULPLAB_HD Enclosure around(double value) { return {value, magnitude(value) * relative_radius}; }

// For a truth that is not zero, though binary64 may underflow.
ULPLAB_HD Enclosure nonzero(double value) {
  return magnitude(value) < underflow_radius / 2 ? Enclosure{0, underflow_radius, is_negative(value) ? -1 : 1}
                                                 : around(value);
}

// For a truth that lies strictly on one side of `limit`, which it may approach too closely to see.
ULPLAB_HD Enclosure approaching(double value, double limit, int side) {
  const double reach = 2 * relative_radius * magnitude(limit);
  return magnitude(value - limit) <= reach ? Enclosure{limit, 2 * reach, side} : nonzero(value);
}

// For a correctly rounded value, exact if its residual is zero.
ULPLAB_HD Enclosure with_residual(double value, double residual) {
  return {value, magnitude(residual) > 0 ? magnitude(value) * rounding_radius : 0};
}

ULPLAB_HD Enclosure quotient(double x, double y) { return with_residual(x / y, fma(x / y, -y, x)); }

ULPLAB_HD Enclosure sum(double x, double y, Rounding rounding) {
  const auto [total, error] = two_sum(x, y);
  if (total == 0 && rounding == Rounding::down) return exact(with_sign(is_negative(x) || is_negative(y), 0));
  return is_finite(total) ? Enclosure{total, magnitude(error), sign_of(error)} : exact(total);
}

struct Phase {
  double sine;
  double cosine;
};

// 1/K! - s/(K + 2)! + s^2/(K + 4)! - ..., as far as Last!.
template <int Last, int K>
ULPLAB_HD double series(double s) {
  constexpr double coefficient = [] {
    double factorial = 1;
    for (int i = 2; i <= K; ++i) factorial *= i;
    return 1 / factorial;
  }();
  if constexpr (K == Last) {
    return coefficient;
  } else {
    return coefficient - (s * series<Last, K + 2>(s));
  }
}

// The bits of 2/pi that matter in one binade, in pieces of 29 and so of exact products with a binary32 value.
struct Window {
  double high;
  double middle;
  double low;
};

// The libraries reduce a huge argument slowly, because it may have 53 bits. Here x = m 2^s with m < 2^24, so
// x 2/pi modulo 4 is x times a window of 111 bits of 2/pi (Payne and Hanek), to within 2^-84. No binary32
// value gives less than 2^-30 from a whole number.
ULPLAB_HD Window window_for(double x) {
  const int skipped = larger(exponent_field(x) - 25, 0);  // Leading bits of 2/pi that add multiples of 4.
  const u64 first = bits_of_two_over_pi(skipped);
  const double unit = double_of(static_cast<u64>(1023 - 29 - skipped) << 52);
  return {static_cast<u32>(first >> 35) * unit,
          (static_cast<u32>(first >> 6) & ((1U << 29) - 1)) * (unit * 0x1p-29),
          static_cast<double>(static_cast<i64>(bits_of_two_over_pi(skipped + 58) >> 11)) * (unit * 0x1p-82)};
}

// The window of the last binade that was asked for, which is nearly always the next one's.
class LastWindow {
 public:
  ULPLAB_HD Window operator()(double x) {
    if (exponent_field(x) != exponent_) [[unlikely]] {
      exponent_ = exponent_field(x);
      window_ = window_for(x);
    }
    return window_;
  }

 private:
  int exponent_ = far_exponent;
  Window window_{};
};

// It has no branch, so that the host can run it in vectors.
ULPLAB_HD Phase phase(double x, Window window) {
  constexpr double shift = 0x1.8p52;  // Adding it rounds to a whole number, which is then in the last bits.
  const double quarters = (x * window.high) + (x * window.middle) + shift;
  // The first difference is exact, and so is the next sum wherever it cancels.
  const double rest = (((x * window.high) - (quarters - shift)) + (x * window.middle)) + (x * window.low);
  // Within pi/4 of zero, Taylor's series to the 16th power is off by less than 2^-53.
  const double r = rest * (pi / 2);
  const double square = r * r;
  const double sine = r * series<15, 1>(square);
  const double cosine = series<16, 0>(square);
  // Chosen by masks, because the quadrant of a huge argument is as good as random.
  const u64 quadrant = bits_of(quarters) << 62;
  const u64 swap = (bits_of(sine) ^ bits_of(cosine)) & (0 - (bits_of(quarters) & 1));
  return {double_of(bits_of(sine) ^ swap ^ (quadrant & sign_bit)),
          double_of(bits_of(cosine) ^ swap ^ ((quadrant + (1ULL << 62)) & sign_bit))};
}

// The sine, the cosine or the tangent. None is ever as small as underflow_radius.
template <Real F>
ULPLAB_HD Enclosure wave(double x, Window window) {
  const auto [sine, cosine] = phase(x, window);
  if constexpr (F == Real::cos) return approaching(cosine, 1, -1);
  return around(F == Real::sin ? sine : sine / cosine);
}

ULPLAB_HD Enclosure cos_pi(double x) {
  const double turn = magnitude(x - (2 * rint(x / 2)));
  if (turn == 0 || turn == 1) return exact(1 - (2 * turn));
  return turn < 0.25 ? approaching(cos(pi * turn), 1, -1) : around(sin(pi * (0.5 - turn)));
}

// CUDA's lgamma has no bound among its negative zeros, so use |G(x)| G(1 - x) = pi / |sin(pi x)| there.
ULPLAB_HD Enclosure log_abs_gamma(double x) {
  if (x > -2) return around(log_gamma(x));
  if (x == rint(x)) return exact(infinity());
  const double reflection = log(pi / magnitude(sin_pi(x)));
  const double mirrored = log_gamma(1 - x);
  return {reflection - mirrored, (reflection + mirrored) * relative_radius};
}

// Below -64, between the poles, |G(x)| < 2^-270 at every binary32 value.
ULPLAB_HD Enclosure gamma(double x) {
  if (x < 0 && x == rint(x)) return exact(quiet_nan());
  return nonzero(x < -64 ? with_sign(sin_pi(x) < 0, 0) : tgamma(x));
}

// Hankel's expansion (DLMF 10.17.3-4) for x >= 24, where its terms fall below 2^-56. The remainders of
// P and Q are less than their first terms left out (DLMF 10.17(iii)).
ULPLAB_HD Enclosure hankel(bool second_kind, int order, double x, Window window) {
  const double step = 1 / (8 * x);
  double p = 0;
  double q = 0;
  double term = 1;
  for (int k = 1; magnitude(term) > 0x1p-56; k += 2) {
    p += term;
    term *= ((4 * order) - (((2 * k) - 1) * ((2 * k) - 1))) * step / k;
    q += term;
    term *= ((((2 * k) + 1) * ((2 * k) + 1)) - (4 * order)) * step / (k + 1);
  }
  const auto [s, c] = phase(x, window);
  const double cosine = order == 0 ? s + c : s - c;  // Of x - order pi/2 - pi/4, times sqrt 2.
  const double sine = order == 0 ? s - c : -(s + c);
  const double amplitude = 1 / sqrt(pi * x);
  const double wave = second_kind ? (p * sine) + (q * cosine) : (p * cosine) - (q * sine);
  return {amplitude * wave, amplitude * relative_radius};
}

// Among the zeros the libraries' errors are absolute, and from 8 up CUDA documents only 5e-12, which would
// leave 10^5 inputs to MPFR. So there the fine series serves, until Hankel's does.
template <Real F>
ULPLAB_HD Enclosure bessel(double x, LastWindow& window_at) {
  constexpr bool second_kind = F == Real::y0 || F == Real::y1;
  if (second_kind && x < 0) return exact(quiet_nan());
  const double size = magnitude(x);
  constexpr int order = F == Real::j1 || F == Real::y1;
  if (size >= 8) {
    Enclosure far;
    if (size >= 24) {
      far = hankel(second_kind, order, size, window_at(x));
    } else {
      const DoubleDouble sum = fine::unscaled(fine::near_bessel(
          second_kind ? fine::BesselKind::second : fine::BesselKind::first, order, fine::exact(size)));
      far = {sum.high, (magnitude(sum.high) * relative_radius) + sum.radius};
    }
    return {F == Real::j1 && x < 0 ? -far.mid : far.mid, far.radius};
  }
  double value = 0;
  if constexpr (F == Real::j0) value = j0(x);
  if constexpr (F == Real::j1) value = j1(x);
  if constexpr (F == Real::y0) value = y0(x);
  if constexpr (F == Real::y1) value = y1(x);
  if (size >= 0.5) return {value, 2 * relative_radius};
  if constexpr (F == Real::j0) return approaching(value, 1, -1);
  if constexpr (F == Real::j1) return approaching(value, x / 2, -sign_of(x));
  return around(value);
}

// Functions that CUDA has and C lacks. Their zeros are left to MPFR, for the sign.
template <Real F>
ULPLAB_HD Enclosure cuda_only([[maybe_unused]] double x) {
#ifdef __CUDA_ARCH__
  if constexpr (F == Real::erfcx) return approaching(erfcx(x), 1, -sign_of(x));
  if constexpr (F == Real::normcdf) return approaching(normcdf(x), x > 1 ? 1 : 0.5, x > 1 ? -1 : sign_of(x));
  if constexpr (F == Real::erfinv) return around(erfinv(x));
  if constexpr (F == Real::erfcinv) return x == 1 ? unknown() : around(erfcinv(x));
  if constexpr (F == Real::normcdfinv) return x == 0.5 ? unknown() : around(normcdfinv(x));
  if constexpr (F == Real::i0) return approaching(cyl_bessel_i0(x), 1, 1);
  if constexpr (F == Real::i1) return approaching(cyl_bessel_i1(x), x / 2, sign_of(x));
#endif
  return unknown();
}

// For a finite x other than zero.
template <Real F>  // NOLINTNEXTLINE(readability-function-cognitive-complexity): a table, not logic.
ULPLAB_HD Enclosure unary(double x, [[maybe_unused]] LastWindow& window_at) {
  const int sign = sign_of(x);
  const bool tiny = exponent_field(x) < -25;  // x^2 < 2^-50.
  if constexpr (F == Real::identity) return exact(x);
  if constexpr (F == Real::reciprocal) return quotient(1, x);
  if constexpr (F == Real::sqrt) return with_residual(sqrt(x), fma(sqrt(x), sqrt(x), -x));
  if constexpr (F == Real::rsqrt) return around(1 / sqrt(x));
  if constexpr (F == Real::rcbrt) return around(1 / cbrt(x));
  if constexpr (F == Real::exp) return approaching(exp(x), 1, sign);
  if constexpr (F == Real::exp2) return approaching(exp2(x), 1, sign);
  if constexpr (F == Real::exp10) return approaching(exp10(x), 1, sign);
  if constexpr (F == Real::expm1) return approaching(expm1(x), -1, 1);
  if (tiny && (F == Real::sin || F == Real::tan)) return around(x);
  if (tiny && F == Real::cos) return approaching(1, 1, -1);
  if constexpr (is_one_of(F, Real::sin, Real::cos, Real::tan)) return wave<F>(x, window_at(x));
  if constexpr (F == Real::cospi) return cos_pi(x);
  if constexpr (F == Real::cosh) return approaching(cosh(x), 1, 1);
  if constexpr (F == Real::tanh) return approaching(tanh(x), sign, -sign);
  if constexpr (F == Real::erf) return approaching(erf(x), sign, -sign);
  if constexpr (F == Real::erfc) return approaching(erfc(x), x < -1 ? 2 : 1, x < -1 ? -1 : -sign);
  if constexpr (F == Real::tgamma) return gamma(x);
  if constexpr (F == Real::lgamma) return log_abs_gamma(x);
  if constexpr (is_bessel(F)) return bessel<F>(x, window_at);
  if constexpr (F == Real::fraction) return exact(with_sign(x < 0, magnitude(x - trunc(x))));
  if constexpr (F == Real::logb) return exact(exponent_field(x));
  if constexpr (F == Real::significand) return exact(x * power_of_two(-1 - exponent_field(x)));
  if constexpr (is_one_of(F, Real::erfcx, Real::normcdf, Real::erfinv, Real::erfcinv, Real::normcdfinv,
                          Real::i0, Real::i1))
    return cuda_only<F>(x);
  return shape_of(F).steps ? exact(in_binary64<F>(x)) : around(in_binary64<F>(x));
}

template <Real F>
ULPLAB_HD Enclosure binary(double x, double y, [[maybe_unused]] Rounding rounding) {
  if constexpr (F == Real::add) return sum(x, y, rounding);
  if constexpr (F == Real::subtract) return sum(x, -y, rounding);
  if constexpr (F == Real::multiply) return exact(x * y);
  if constexpr (F == Real::divide) return quotient(x, y);
  if constexpr (F == Real::fdim) return x <= y ? exact(0) : sum(x, -y, rounding);
  if constexpr (F == Real::fmod) return exact(fmod(x, y));
  if constexpr (F == Real::remainder) return exact(remainder(x, y));
  if constexpr (F == Real::rhypot) return around(1 / hypot(x, y));
  if constexpr (F == Real::pow)
    return x != 0 && is_finite(x) && is_finite(y) ? nonzero(pow(x, y)) : around(pow(x, y));
  return around(in_binary64<F>(x, y));
}

}  // namespace screens

// A function of one argument leaves its zeros and infinities to MPFR.
template <Real F>
ULPLAB_HD Enclosure screen(double x, double y, Rounding rounding, screens::LastWindow& window_at) {
  if constexpr (arity(F) == 2) return screens::binary<F>(x, y, rounding);
  if (x != 0 && is_finite(x)) return screens::unary<F>(x, window_at);
  return is_nan(x) ? screens::exact(x) : screens::unknown();
}

}  // namespace ulplab::math
