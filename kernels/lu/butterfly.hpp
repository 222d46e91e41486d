// A random orthogonal matrix as log2 n levels of plane rotations (after Parker, 1995). A pair whose second
// index would pass n is left alone, so nothing is padded. Any k inputs have disjoint paths to the first k
// outputs, so the leading minors of U A V^T vanish only by chance, however sparse A is.
#pragma once

#include <bit>
#include <vector>

#include "kernels/device/machine.hpp"
#include "kernels/lu/steps.hpp"
#include "lab/random.hpp"

namespace ulplab::lu {

inline u32 butterfly_levels(u32 n) { return std::bit_width(n - 1); }

// U's levels and then V's, n rotations each, by angles of 23 to 70 degrees.
template <class T>
std::vector<Rotation<T>> butterfly_rotations(u32 n, u64 key) {
  std::vector<Rotation<T>> rotations(size_t{2} * butterfly_levels(n) * n);
  for (size_t i = 0; i < rotations.size(); ++i) {
    const double t = 0.2 + (random_fraction(key, i) / 2);  // The tangent of half the angle.
    rotations[i] = {static_cast<T>((1 - (t * t)) / (1 + (t * t))), static_cast<T>(2 * t / (1 + (t * t)))};
  }
  return rotations;
}

template <Machine M, class T>
struct Butterflies {
  const Rotation<T>* rotations;
  u32 n;

  // A becomes U A V^T.
  void mix(Square<T> a) const {
    for (u32 side = 0; side < 2; ++side) {
      for (u32 l = 0; l < butterfly_levels(n); ++l)
        M::each(n, n, Rotate<T>{a, level(side, l), 1U << l, side == 1, false});
    }
  }

  // b becomes U b.
  void mix(T* b) const {
    for (u32 l = 0; l < butterfly_levels(n); ++l)
      M::each(1, n, Rotate<T>{{b, n, 0}, level(0, l), 1U << l, true, false});
  }

  // y becomes V^T y.
  void unmix(T* y) const {
    for (u32 l = butterfly_levels(n); l-- > 0;)
      M::each(1, n, Rotate<T>{{y, n, 0}, level(1, l), 1U << l, true, true});
  }

 private:
  [[nodiscard]] const Rotation<T>* level(u32 side, u32 l) const {
    return rotations + (size_t{(side * butterfly_levels(n)) + l} * n);
  }
};

}  // namespace ulplab::lu
