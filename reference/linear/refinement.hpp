// Iterative refinement in which x and r = b - A x are kept exactly. Private to reference/.
#pragma once

#include "reference/linear/elimination.hpp"

namespace ulplab::reference {

// sum += term, with as many bits as that takes.
void add_exactly(Float& sum, const Float& term);

// r -= A d 2^scale, exactly.
void subtract_exactly(Vector& r, const Array& a, const std::vector<double>& d, long scale);

// Rounded up.
Float one_norm(const Vector& v);

class Refinement {
 public:
  // A and its inverse must outlive it.
  Refinement(const Array& a, const Inverse& inverse, Vector b);

  // False if the corrections are not finite, have stopped shrinking, or have been too many.
  [[nodiscard]] bool step();

  [[nodiscard]] const Vector& x() const { return x_; }
  [[nodiscard]] Float residual_norm() const { return one_norm(r_); }
  [[nodiscard]] size_t steps() const { return sizes_.size(); }

 private:
  const Array* a_;
  const Inverse* inverse_;
  Vector x_;
  Vector r_;
  std::vector<long> sizes_;  // The exponent of each correction's largest component.
};

}  // namespace ulplab::reference
