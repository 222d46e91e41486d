// What is the algorithm's fault, and what the matrix's.
#pragma once

#include "experiments/lu/factors.hpp"
#include "experiments/lu/true_solution.hpp"

namespace ulplab::lu {

// What one strategy came to on one system.
struct Attempt {
  Strategy strategy;
  Course course;
  double growth = 0;
  SolutionErrors errors;                // After the last refinement.
  std::optional<double> first_forward;  // The forward error before the first, if there was one.
  bool breaks_own_bound = false;        // The user's.
};

// In one sentence. The caller says which rows it is of.
Diagnosis diagnose(const TrueSolution& truth, std::vector<Attempt> attempts);

}  // namespace ulplab::lu
