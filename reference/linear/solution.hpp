// The true solution of A x = b, for A and b as they are stored.
#pragma once

#include <memory>
#include <vector>

#include "lab/array.hpp"
#include "lab/progress.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

struct ComponentDecision {
  Decision decision;
  double ulp_upper = 0;    // Above the decision's only if it is unknown on which side of a power of 2 x lies,
  bool undecided = false;  // or of a tie.
};

class Solution {
 public:
  // The entries must be finite. Throws a MachineError rather than give a solution that has not converged.
  Solution(const Array& a, const Array& b, u64 key, const Progress& progress = no_progress);
  Solution(Solution&&) noexcept;
  Solution& operator=(Solution&&) noexcept;
  ~Solution();

  struct Facts {
    size_t rank = 0;
    int primes = 0;
    double doubt = 0;              // A ceiling on the chance that the rank is higher.
    long double inverse_norm = 0;  // The 1-norm of A^-1, estimated from below.
    long double largest = 0;       // Of |x|.
    int bits = 0;                  // Of the elimination with which refinement converged.
    size_t steps = 0;
  };
  [[nodiscard]] const Facts& facts() const { return facts_; }

  // Only at full rank.
  [[nodiscard]] ComponentDecision decide(size_t i, double got, Format format, Depth depth) const;
  [[nodiscard]] long double distance(size_t i, double got) const;

 private:
  struct Components;
  Facts facts_;
  std::unique_ptr<Components> x_;
};

// b - A x for a finite x, exact until its last rounding.
std::vector<long double> residual(const Array& a, const Array& b, const Array& x);

}  // namespace ulplab::reference
