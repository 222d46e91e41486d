// Approximations whose accuracy rises with the work spent, in a format whose precision does not.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "ulplab/detail/portable.hpp"

namespace ulplab::ieee {

// The line that is nearest to 1/x on [1, 2] in relative error, which is 1/17.
ULPLAB_HD float linear_reciprocal(float x) { return fmaf(-8.0F / 17, x, 24.0F / 17); }

// Each step squares the relative error of r, an estimate of 1/x.
ULPLAB_HD float newton_reciprocal(float x, float r, u64 steps) {
  for (u64 step = 0; step < steps; ++step) r = fmaf(r, fmaf(-x, r, 1), r);
  return r;
}

// Taylor's series, by Horner's rule in x^2.
ULPLAB_HD float taylor_sine(float x, u64 terms) {
  const float square = x * x;
  float sum = 0;
  for (u64 k = terms; k-- > 0;) {
    double factorial = 1;
    for (u64 i = 2; i <= (2 * k) + 1; ++i) factorial *= static_cast<double>(i);
    sum = fmaf(sum, square, static_cast<float>((k % 2 == 0 ? 1 : -1) / factorial));
  }
  return x * sum;
}

}  // namespace ulplab::ieee
