// The ways to go along k, for the host and the GPU alike. Each starts from an element of C, and takes the
// factors a stage at a time, with zeros after the last.
#pragma once

#include "lab/numeric/dot2.hpp"
#include "lab/numeric/unit.hpp"

namespace ulplab::matmul {

inline constexpr int stage = 32;

// One fused multiply-add for each product, in order of k.
template <class T>
struct Chain {
  using State = T;

  [[nodiscard]] ULPLAB_HD State start(double c) const { return static_cast<T>(c); }
  ULPLAB_HD void advance(State& sum, const double* a, const double* b, int count) const {
    for (int i = 0; i < count; ++i) sum = std::fma(static_cast<T>(a[i]), static_cast<T>(b[i]), sum);
  }
};

struct Blocks {
  using State = float;
  Unit unit;

  [[nodiscard]] ULPLAB_HD static State start(double c) { return static_cast<float>(c); }
  ULPLAB_HD void advance(State& sum, const double* a, const double* b, int count) const {
    for (int i = 0; i < count; i += unit.block) sum = static_cast<float>(add_block(unit, sum, a + i, b + i));
  }
};

// An element of the product, by Dot2.
struct Estimate {
  double high;
  double low;
  double noise;
  double size;  // |c| plus the sum of |a| |b|.
};

struct Screen {
  using State = Estimate;
  double least = 0;  // In `size`, a factor that is not zero counts as at least this.

  [[nodiscard]] ULPLAB_HD static State start(double c) { return {c, 0, 0, magnitude(c)}; }
  ULPLAB_HD void advance(State& sum, const double* a, const double* b, int count) const {
    for (int i = 0; i < count; ++i) {
      const double product = a[i] * b[i];
      sum.noise += noise_of(dot2_step(sum.high, sum.low, a[i], b[i]));
      sum.size += least > 0 && product != 0 ? larger(magnitude(a[i]), least) * larger(magnitude(b[i]), least)
                                            : magnitude(product);
    }
  }
};

}  // namespace ulplab::matmul
