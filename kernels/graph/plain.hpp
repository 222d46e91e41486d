// The elementwise steps in binary64.
#pragma once

#include "lab/graph/graph.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/numeric/quantiser.hpp"

namespace ulplab::graph {

// Every device evaluates these itself, and the host does the rest.
ULPLAB_HD constexpr bool is_common(Real function) {
  using enum Real;
  return is_one_of(function, sqrt, exp, log, log1p, tanh, erf, sin, cos, floor, ceil, trunc, round, rint) ||
         is_quantiser(function);
}

ULPLAB_CALLED double plain_call(Real function, double x) {
  switch (function) {
    case Real::sqrt: return sqrt(x);
    case Real::exp: return exp(x);
    case Real::log: return log(x);
    case Real::log1p: return log1p(x);
    case Real::tanh: return tanh(x);
    case Real::erf: return erf(x);
    case Real::erfc: return erfc(x);
    case Real::sin: return sin(x);
    case Real::cos: return cos(x);
    case Real::floor: return floor(x);
    case Real::ceil: return ceil(x);
    case Real::trunc: return trunc(x);
    case Real::round: return round(x);
    case Real::rint: return rint(x);
    default: return is_quantiser(function) ? quantised(function, x) : quiet_nan();
  }
}

// `direction` is 1 for the maximum and -1 for the minimum. +0 lies above -0.
ULPLAB_HD double extreme(double a, double b, int direction) {
  if (a == b) return is_negative(a) == (direction < 0) ? a : b;
  return is_nan(a) || a * direction > b * direction ? a : b;
}

ULPLAB_HD double plain(Kind kind, Real function, double a, double b, double c) {
  switch (kind) {
    case Kind::negate: return -a;
    case Kind::abs: return magnitude(a);
    case Kind::is_nan: return static_cast<double>(is_nan(a));
    case Kind::less: return static_cast<double>(a < b);
    case Kind::less_equal: return static_cast<double>(a <= b);
    case Kind::equal: return static_cast<double>(a == b);
    case Kind::minimum: return extreme(a, b, -1);
    case Kind::maximum: return extreme(a, b, 1);
    case Kind::select: return a != 0 ? b : c;
    case Kind::scatter_add:
    case Kind::add: return a + b;
    case Kind::subtract: return a - b;
    case Kind::multiply: return a * b;
    case Kind::divide: return a / b;
    case Kind::call: return plain_call(function, a);
    default: return a;  // The rest change no value, or are not elementwise.
  }
}

}  // namespace ulplab::graph
