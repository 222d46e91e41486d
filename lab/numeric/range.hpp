// Interval arithmetic in binary64, rounded outward. An end that was rounded is not attained, so an interval
// that is not a point is open, and an underflow to (0, 2^-1074) keeps its sign.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "lab/numeric/ball.hpp"
#include "lab/numeric/two_sum.hpp"

namespace ulplab::balls {

inline constexpr double largest = 0x1.fffffffffffffp1023;

#ifdef __CUDA_ARCH__
ULPLAB_HD double add_down(double a, double b) { return __dadd_rd(a, b); }
ULPLAB_HD double multiply_down(double a, double b) { return __dmul_rd(a, b); }
ULPLAB_HD double divide_down(double a, double b) { return __ddiv_rd(a, b); }
#else
// The error of a product or a quotient is a multiple of 2^-106 of it, and so a double above 2^-968.
inline constexpr double least_reliable = 0x1p-960;

// From the nearest value and the sign of what it left out. Near underflow that sign is not reliable.
inline double rounded_down(double nearest, double excess, bool underflows) {
  if (nearest == infinity()) return largest;
  if (excess >= 0 && !underflows) return nearest;
  return bits_of(nearest) == 0 ? 0 : std::nextafter(nearest, -infinity());
}

inline double add_down(double a, double b) {
  const auto [sum, error] = two_sum(a, b);
  return is_finite(a) && is_finite(b) ? rounded_down(sum, error, false) : sum;
}

inline double multiply_down(double a, double b) {
  const double product = a * b;
  if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0) return product;
  return rounded_down(product, std::fma(a, b, -product), magnitude(product) < least_reliable);
}

inline double divide_down(double a, double b) {
  const double quotient = a / b;
  if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0) return quotient;
  return rounded_down(quotient, sign_of(b) * std::fma(-quotient, b, a),
                      smaller(magnitude(quotient), magnitude(a)) < least_reliable);
}
#endif

ULPLAB_HD Range point(double x) { return {x, x}; }
ULPLAB_HD Range operator-(Range a) { return {-a.high, -a.low}; }
ULPLAB_HD Range operator+(Range a, Range b) { return {add_down(a.low, b.low), -add_down(-a.high, -b.high)}; }

// 1 or -1 if every member has that sign, and otherwise 0.
ULPLAB_HD int side_of(Range a) {
  return static_cast<int>(a.low >= 0 && a.high > 0) - static_cast<int>(a.high <= 0 && a.low < 0);
}

// For a finite factor.
ULPLAB_HD Range operator*(double factor, Range a) {
  if (factor == 0) return {};
  return {multiply_down(factor, factor > 0 ? a.low : a.high),
          -multiply_down(-factor, factor > 0 ? a.high : a.low)};
}

// fmin passes over the NaN of an end at 0 times one at infinity, and the other corners then hold the
// extremes.
ULPLAB_HD double least_product(Range a, Range b) {
  return fmin(fmin(multiply_down(a.low, b.low), multiply_down(a.low, b.high)),
              fmin(multiply_down(a.high, b.low), multiply_down(a.high, b.high)));
}

ULPLAB_HD Range operator*(Range a, Range b) {
  if (a.low == a.high) return a.low * b;
  return {least_product(a, b), -least_product(-a, b)};
}

// For a divisor of one sign.
ULPLAB_HD Range operator/(Range a, Range b) {
  if (a.low == 0 && a.high == 0) return {};
  if (b.low < 0) {
    a = -a;
    b = -b;
  }
  b.low = magnitude(b.low);
  return {divide_down(a.low, a.low >= 0 ? b.high : b.low),
          -divide_down(-a.high, a.high <= 0 ? b.high : b.low)};
}

}  // namespace ulplab::balls
