// The host's screens at one input, and arguments that reach their seams.
#pragma once

#include "kernels/math/host_screens.hpp"
#include "lab/random.hpp"

namespace ulplab::math {

template <class Truths>
auto screened_at(const HostScreen<Truths>& screen, double x, double y = 0) {
  Chunk<double> xs;
  Chunk<double> ys;
  xs[0] = x;
  ys[0] = y;
  Truths truths;
  screen(xs, ys, 1, truths);
  return truths[0];
}

inline double awkward_double(u64 key, u64 index) {
  Draws draws{random_bits(key, index)};
  const double sign = draws.among({1.0, -1.0});
  const double fraction = draws.fraction();
  switch (draws.below(6)) {
    case 0: return double_of(draws.below(f64.max_code())) * sign;
    case 1: return sign * std::ldexp(1 + fraction, -draws.within(0, 70));
    case 2: return sign * (1 + std::ldexp(fraction - 0.5, -draws.within(0, 53)));
    case 3:
      return sign * draws.among({0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 16.0, 24.0, 32.0, 1024.0, 1075.0, 0x1p53,
                                 0x1p-1074, 0x1p-1022, 0x1.6ac5b262ca1ffp+849, f64.max_finite(), infinity(),
                                 quiet_nan()});
    default: return sign * fraction * draws.among({1, 4, 40, 800});
  }
}

}  // namespace ulplab::math
