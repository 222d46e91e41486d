// Bounds on the error of accumulating, as a share of |c| + sum |a| |b| + the least normal result.
#pragma once

#include "kernels/matmul/modes.hpp"

namespace ulplab::matmul {

struct Limit {
  double share;  // From 1 up it says nothing.
  const char* source;
};

Limit accumulation_limit(const Mode& mode, size_t k);

// A matrix unit aligns by a subnormal factor as if it were normal, so its bound counts it as that large.
inline double least_factor(const Mode& mode) { return mode.input.bits() < 32 ? mode.input.min_normal() : 0; }

}  // namespace ulplab::matmul
