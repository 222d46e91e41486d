// A dot product as if in twice the precision: Dot2 of Ogita, Rump and Oishi (2005). `high` is the plain
// rounded sum, and `low` adds up the rounding errors of its products and additions, each found exactly.
#pragma once

#include "lab/numeric/arithmetic.hpp"

namespace ulplab {

template <class T>
struct Dot2Errors {
  T product;
  T addition;
};

// Takes in a b, and gives the two errors that went into `low`.
template <class T>
ULPLAB_HD Dot2Errors<T> dot2_step(T& high, T& low, T a, T b) {
  const T product = a * b;
  const Split<T> sum = two_sum(high, product);
  const Dot2Errors<T> errors{fused(a, b, -product), sum.error};
  high = sum.value;
  low = low + (errors.product + errors.addition);
  return errors;
}

// The noise of a dot product is the sum of these over its steps.
ULPLAB_HD double noise_of(Dot2Errors<double> errors) {
  return magnitude(errors.product) + magnitude(errors.addition);
}

// How far high + low is from the truth, short of underflow (proven). An error that passes through m roundings
// on its way into `low` changes by at most gamma(m) = m u / (1 - m u) of itself, and the noise is too small
// by as much. For m u <= 1/8 the two together are below 2 m u. Where nothing was rounded, the radius is 0.
ULPLAB_HD double dot2_radius(double roundings, double noise) {
  constexpr double twice_u = 0x1p-52;
  return roundings * twice_u * noise;
}

}  // namespace ulplab
