// How far the roundings of Gaussian elimination move the solution of a linear system.
#pragma once

#include "kernels/judge/evaluator.hpp"
#include "lab/array.hpp"

namespace ulplab::judge {

class Sensitivity {
 public:
  Sensitivity(const Array& a, size_t n);

  // Sets the typical error and the bound of each component, from their true values.
  void estimate(Format working, std::span<Known> x) const;

 private:
  using Vector = std::vector<double>;

  // With f applied to each entry: f(L) f(U) v, and f(M) v.
  template <class F>
  [[nodiscard]] Vector through_factors(const Vector& v, const F& f) const;
  template <class F>
  [[nodiscard]] Vector through(const Vector& matrix, const Vector& v, const F& f) const;

  size_t n_;
  Vector rows_;  // P A = L U, by partial pivoting in binary64.
  Vector factors_;
  Vector inverse_;  // Of P A.
};

}  // namespace ulplab::judge
