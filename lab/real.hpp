// The mathematical functions that subjects approximate. reference/ evaluates each in MPFR and kernels/ in
// binary64; neither sees the other.
#pragma once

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
};
// clang-format on

inline constexpr int real_count = static_cast<int>(Real::pow) + 1;

ULPLAB_HD constexpr int arity(Real function) { return function < Real::add ? 1 : 2; }

}  // namespace ulplab
