// How far a computed solution is from the true one, and from solving the system.
#pragma once

#include "experiments/lu/system.hpp"
#include "lab/progress.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab::lu {

long double one_norm(const System& system);  // Of A.

// |b - A x| / (|A| |x| u) in the 1-norm, given that residual, and the test that LAPACK makes of it, unjudged.
double lapack_ratio(const System& system, const Array& x, std::span<const long double> residual, double u);
BoundCheck lapack_check(size_t n);

class Judge {
 public:
  // Finds the truth. The system must outlive it.
  Judge(const System& system, u64 key, const Progress& progress);

  [[nodiscard]] bool singular() const { return truth_.facts().rank < system_->n(); }
  [[nodiscard]] double largest_entry() const { return largest_; }

  // Only if the matrix is not singular.
  [[nodiscard]] reference::Decision decide(size_t i, double got) const {
    return truth_.decide(i, got, system_->a.format(), reference::Depth::figures).decision;
  }

  // The details that every row of the system shares.
  [[nodiscard]] Json facts() const;

  // Sets the row's figures, and its details on the errors. A singular system has only the backward ones.
  void judge(const Array& x, Row& row) const;

 private:
  // The norms of doubles can exceed a double's range.
  using Wide = long double;

  void forward(const Array& x, Row& row) const;
  void backward(const Array& x, Row& row) const;

  const System* system_;
  double largest_ = 0;
  Wide one_norm_;
  Wide infinity_norm_ = 0;
  reference::Solution truth_;
};

}  // namespace ulplab::lu
