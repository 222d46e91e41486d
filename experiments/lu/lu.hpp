// The lu experiment: Gaussian elimination against the true solution.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/lu/true_solution.hpp"
#include "experiments/settings.hpp"

namespace ulplab::lu {

inline constexpr u64 refinement_limit = 100;
inline constexpr u64 trace_limit = 12;  // Of the order.

struct Options {
  std::optional<Input> matrix;
  std::optional<Input> rhs;
  std::vector<std::string> strategies;  // None: all.
  std::vector<std::string> generators;
  std::vector<u64> sizes;
  std::vector<double> conditions;
  u64 trials = 1;
  u64 refine = 0;
  bool trace = false;
};

// Refuses what it can without the tensors' values.
void check(const Options& options, const Settings& settings);

Record run(const Options& options, const Settings& settings);

// The system of the options, or the last of those that they generate.
System last_system(const Options& options, const Settings& settings);

// One row for each strategy of the options, and their diagnosis.
void add_rows(const TrueSolution& truth, const Options& options, const Settings& settings, Record& record);

}  // namespace ulplab::lu
