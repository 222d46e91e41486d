// Between the two kinds of enclosed number. Each result holds all that its argument does.
#pragma once

#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/numeric/double_double.hpp"

namespace ulplab {

inline DoubleDouble double_double_of(Ball ball) {
  if (balls::is_exact(ball)) return {ball.head};
  const auto [low, high] = ball.tail;
  const double middle = (low + high) / 2;
  const double radius = larger(high - middle, middle - low);
  return is_finite(radius) ? normalised(ball.head, middle, radius + f64.min_subnormal())
                           : DoubleDouble::unknown();
}

// A ball's tail is open, so it reaches a little further.
inline Ball ball_of(DoubleDouble x) {
  if (!x.known()) return balls::unknown();
  if (x.radius == 0) return {x.high, balls::point(x.low)};
  const double reach = ((x.radius + (0x1p-52 * magnitude(x.low))) * radius_growth) + f64.min_subnormal();
  return {x.high, {x.low - reach, x.low + reach}};
}

}  // namespace ulplab
