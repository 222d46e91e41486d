// Rounding to a format of 8 bits or fewer, as a function of a real number.
#pragma once

#include "lab/numeric/real.hpp"
#include "ulplab/detail/rounding.hpp"

namespace ulplab {

// Device code may copy a constant, and may not refer to one.
template <const Format& Constant>
ULPLAB_HD constexpr Format copy_of() {
  constexpr Format copy = Constant;
  return copy;
}

ULPLAB_HD constexpr Format quantiser_format(Real function) {
  switch (function) {
    case Real::to_e4m3: return copy_of<e4m3>();
    case Real::to_e5m2: return copy_of<e5m2>();
    case Real::to_e4m3fnuz: return copy_of<e4m3fnuz>();
    case Real::to_e5m2fnuz: return copy_of<e5m2fnuz>();
    case Real::to_e2m3: return copy_of<e2m3>();
    case Real::to_e3m2: return copy_of<e3m2>();
    case Real::to_e2m1: return copy_of<e2m1>();
    default: return copy_of<e8m0>();
  }
}

// The format must have one.
constexpr Real quantiser_to(Format format) {
  Real function = Real::to_e4m3;
  while (quantiser_format(function) != format) function = static_cast<Real>(static_cast<int>(function) + 1);
  return function;
}

// It never falls: what lies below all of e8m0's values gives the least.
ULPLAB_HD double quantised(Real function, double x) {
  const Format format = quantiser_format(function);
  return round_to(format, format.has_sign() ? x : larger(x, format.min_normal()), {.saturate = true}).value;
}

}  // namespace ulplab
