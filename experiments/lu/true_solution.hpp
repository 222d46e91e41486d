// How far a computed solution is from the true one, and from solving the system.
#pragma once

#include "experiments/lu/system.hpp"
#include "experiments/measure/measured.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab::lu {

// LAPACK's own threshold, 30, is meant for small n.
inline double ratio_limit(u64 n) { return static_cast<double>(std::max<u64>(30, n)); }

Extended one_norm(const System& system);  // Of A.

// |b - A x| / (|A| |x| u) in the 1-norm, given that residual, and the test that LAPACK makes of it, unjudged.
double lapack_ratio(const System& system, const Array& x, std::span<const Extended> residual, double u);
BoundCheck lapack_check(size_t n);

// NaN where there is none, so that it is neither large nor small.
struct SolutionErrors {
  std::optional<Measured> measured;  // Nothing for a singular system.
  std::vector<Witness> components;   // Of a short solution.
  double forward = quiet_nan();
  double backward = quiet_nan();
  double componentwise = quiet_nan();
  double lapack_ratio = quiet_nan();
};

class TrueSolution {
 public:
  // The system must outlive it.
  TrueSolution(const System& system, u64 key, const Progress& progress);

  [[nodiscard]] const System& system() const { return *system_; }
  [[nodiscard]] const reference::Solution& solution() const { return truth_; }
  [[nodiscard]] bool singular() const { return truth_.facts().rank < system_->n(); }
  [[nodiscard]] double largest_entry() const { return largest_; }
  [[nodiscard]] double condition() const {
    return singular() ? infinity() : static_cast<double>(one_norm_ * truth_.facts().inverse_norm);
  }
  [[nodiscard]] bool ill_conditioned() const {
    return !singular() && condition() * system_->a.format().unit_roundoff() >= 1;
  }
  [[nodiscard]] double norm() const;  // The largest |x|, which is 0 only if x is.

  // The details that every row of the system shares.
  [[nodiscard]] Json json() const;

  [[nodiscard]] SolutionErrors errors_of(const Array& x) const;

 private:
  void forward(const Array& x, SolutionErrors& errors) const;
  void backward(const Array& x, SolutionErrors& errors) const;

  const System* system_;
  double largest_ = 0;
  Extended one_norm_;
  Extended infinity_norm_ = 0;
  reference::Solution truth_;
};

}  // namespace ulplab::lu
