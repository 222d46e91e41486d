// Where the real functions are monotonic, so that their values on an interval lie between those at its ends.
#pragma once

#include "lab/real.hpp"

namespace ulplab {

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
    default: return {};
  }
}

}  // namespace ulplab
