// How far the roundings of Gaussian elimination move the solution of a linear system.
#pragma once

#include "lab/array.hpp"

namespace ulplab::judge {

class Sensitivity {
 public:
  Sensitivity(const Array& a, size_t n);

  struct Errors {
    double spread;
    double bound;
  };

  // Of each component, from their true values.
  [[nodiscard]] std::vector<Errors> errors(Format working, std::vector<double> x) const;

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
