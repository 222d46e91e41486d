// The true sums, dot products, means and variances of arrays. Those share nothing with the `exact`
// algorithm, which they judge.
#pragma once

#include <memory>

#include "lab/array.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

// A real number without error, or an infinity or NaN.
class Exact {
 public:
  // The sum of no terms. It is -0, so that a sum of negative zeros is too.
  Exact();
  Exact(const Exact& other);
  Exact& operator=(const Exact& other);
  ~Exact();

  // Only for a number that has not been divided.
  void add(double term);
  void add(const Exact& other);
  void add_scaled(bool negative, __uint128_t whole, int scale);

  [[nodiscard]] Exact negated() const;
  [[nodiscard]] Exact over(u64 divisor) const;

  // The population variance of n values, from their sum and the sum of their squares.
  static Exact variance(const Exact& sum, const Exact& squares, u64 n);

  // Within 2^-62 of it, with a range that holds any such number.
  [[nodiscard]] long double approximate() const;

  [[nodiscard]] Decision decide(double got, Format format, Depth depth) const;

 private:
  struct Fraction;
  std::unique_ptr<Fraction> fraction_;
};

struct Total {
  Exact sum;
  Exact sizes;  // The sum of the finite terms' absolute values.
};

// Of x[i], or of x[i] y[i], for i in [begin, end).
Total total(const Array& x, const Array* y, size_t begin, size_t end);

// c + the sum of a[i] b[i], for many short vectors.
Exact dot(std::span<const double> a, std::span<const double> b, double c);

}  // namespace ulplab::reference
