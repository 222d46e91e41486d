// The mathematical functions that subjects approximate. Each has its name, its shape and its binary64 version
// here, and its MPFR value in reference/function.cpp.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// clang-format off
enum class Real : unsigned char {
  // One argument.
  identity, reciprocal, sqrt, rsqrt, cbrt, rcbrt,
  exp, exp2, exp10, expm1, log, log2, log10, log1p,
  sin, cos, tan, sinpi, cospi, asin, acos, atan,
  sinh, cosh, tanh, asinh, acosh, atanh,
  erf, erfc, erfcx, normcdf, erfinv, erfcinv, normcdfinv, tgamma, lgamma,
  j0, j1, y0, y1, i0, i1,
  floor, ceil, trunc, round, rint, fraction, logb, significand,
  // Two arguments.
  add, subtract, multiply, divide, fdim, fmod, remainder, hypot, rhypot, atan2, pow,
  end,
  // Only graphs have these. They round to nearest, and saturate.
  to_e4m3, to_e5m2, to_e4m3fnuz, to_e5m2fnuz, to_e2m3, to_e3m2, to_e2m1, to_e8m0
};
// clang-format on

inline constexpr int real_count = static_cast<int>(Real::end);

template <class... Reals>
ULPLAB_HD constexpr bool is_one_of(Real function, Reals... these) {
  return ((function == these) || ...);
}

ULPLAB_HD constexpr bool is_arithmetic(Real function) {
  return is_one_of(function, Real::add, Real::subtract, Real::multiply, Real::divide);
}

ULPLAB_HD constexpr bool is_quantiser(Real function) { return function > Real::end; }

ULPLAB_HD constexpr bool is_bessel(Real function) {
  return is_one_of(function, Real::j0, Real::j1, Real::y0, Real::y1);
}

ULPLAB_HD constexpr int arity(Real function) {
  using enum Real;
  return is_arithmetic(function) || is_one_of(function, fdim, fmod, remainder, hypot, rhypot, atan2, pow) ? 2
                                                                                                          : 1;
}

// Where a function is monotonic, its values on an interval lie between those at the ends.
struct Shape {
  int direction = 0;         // 1 if it rises, -1 if it falls, and 0 if neither.
  double low = -infinity();  // Outside these it is NaN.
  double high = infinity();
  bool even = false;   // All this is said of |x|.
  bool steps = false;  // It is constant between its jumps.
};

ULPLAB_HD constexpr Shape shape_of(Real function) {
  using enum Real;
  switch (function) {
    case cbrt:
    case exp:
    case exp2:
    case exp10:
    case expm1:
    case atan:
    case sinh:
    case tanh:
    case asinh:
    case erf:
    case i1: return {1};
    case erfc:
    case erfcx: return {-1};
    case sqrt:
    case log:
    case log2:
    case log10: return {1, 0};
    case log1p: return {1, -1};
    case acosh: return {1, 1};
    case asin:
    case atanh:
    case erfinv: return {1, -1, 1};
    case acos: return {-1, -1, 1};
    case erfcinv: return {-1, 0, 2};
    case normcdfinv: return {1, 0, 1};
    case cosh:
    case i0: return {.direction = 1, .even = true};
    case logb: return {.direction = 1, .even = true, .steps = true};
    case floor:
    case ceil:
    case trunc:
    case round:
    case rint: return {.direction = 1, .steps = true};
    case y0:
    case y1: return {0, 0};
    default: return is_quantiser(function) ? Shape{.direction = 1, .steps = true} : Shape{};
  }
}

inline constexpr double nearest_pi = 0x1.921fb54442d18p+1;

// The reductions by the period and by symmetry are exact.
ULPLAB_HD double sin_pi(double x) {
  const double turn = x - (2 * rint(x / 2));
  const double angle = magnitude(turn) > 0.5 ? sign_of(turn) - turn : turn;
  return angle == 0 ? with_sign(is_negative(x), 0) : sin(nearest_pi * angle);
}

ULPLAB_HD double log_gamma(double x) {
#ifdef __CUDA_ARCH__
  return lgamma(x);
#else
  int sign = 0;
  return lgamma_r(x, &sign);
#endif
}

// By the device's binary64 library. NaN if that lacks the function.
template <Real F>  // NOLINTNEXTLINE(readability-function-cognitive-complexity): a table, not logic.
ULPLAB_HD double in_binary64(double x, [[maybe_unused]] double y = 0) {
  if constexpr (F == Real::sqrt) return sqrt(x);
  if constexpr (F == Real::cbrt) return cbrt(x);
  if constexpr (F == Real::exp) return exp(x);
  if constexpr (F == Real::exp2) return exp2(x);
  if constexpr (F == Real::exp10) return exp10(x);
  if constexpr (F == Real::expm1) return expm1(x);
  if constexpr (F == Real::log) return log(x);
  if constexpr (F == Real::log2) return log2(x);
  if constexpr (F == Real::log10) return log10(x);
  if constexpr (F == Real::log1p) return log1p(x);
  if constexpr (F == Real::sin) return sin(x);
  if constexpr (F == Real::cos) return cos(x);
  if constexpr (F == Real::sinpi) return sin_pi(x);
  if constexpr (F == Real::cospi) return sin(nearest_pi * (0.5 - magnitude(x - (2 * rint(x / 2)))));
  if constexpr (F == Real::asin) return asin(x);
  if constexpr (F == Real::acos) return acos(x);
  if constexpr (F == Real::atan) return atan(x);
  if constexpr (F == Real::sinh) return sinh(x);
  if constexpr (F == Real::cosh) return cosh(x);
  if constexpr (F == Real::tanh) return tanh(x);
  if constexpr (F == Real::asinh) return asinh(x);
  if constexpr (F == Real::acosh) return acosh(x);
  if constexpr (F == Real::atanh) return atanh(x);
  if constexpr (F == Real::erf) return erf(x);
  if constexpr (F == Real::erfc) return erfc(x);
  if constexpr (F == Real::tgamma) return tgamma(x);
  if constexpr (F == Real::lgamma) return log_gamma(x);
  if constexpr (F == Real::floor) return floor(x);
  if constexpr (F == Real::ceil) return ceil(x);
  if constexpr (F == Real::trunc) return trunc(x);
  if constexpr (F == Real::round) return round(x);
  if constexpr (F == Real::rint) return rint(x);
  if constexpr (F == Real::logb) return logb(x);
  if constexpr (F == Real::fmod) return fmod(x, y);
  if constexpr (F == Real::remainder) return remainder(x, y);
  if constexpr (F == Real::hypot) return hypot(x, y);
  if constexpr (F == Real::atan2) return atan2(x, y);
  if constexpr (F == Real::pow) return pow(x, y);
#ifdef __CUDA_ARCH__
  if constexpr (F == Real::erfcx) return erfcx(x);
  if constexpr (F == Real::erfinv) return erfinv(x);
  if constexpr (F == Real::erfcinv) return erfcinv(x);
  if constexpr (F == Real::normcdfinv) return normcdfinv(x);
  if constexpr (F == Real::i0) return cyl_bessel_i0(x);
  if constexpr (F == Real::i1) return cyl_bessel_i1(x);
#endif
  return quiet_nan();
}

}  // namespace ulplab
