// The lu experiment: Gaussian elimination against the true solution.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/lu/judge.hpp"
#include "experiments/settings.hpp"

namespace ulplab::lu {

inline constexpr u64 refinement_limit = 100;
inline constexpr u64 trace_limit = 12;  // Of the order.

// LAPACK's own threshold, 30, is meant for small n.
inline double ratio_limit(u64 n) { return static_cast<double>(std::max<u64>(30, n)); }

struct Options {
  std::optional<std::string> matrix;
  std::optional<std::string> rhs;
  read::Options reading;                // Its format is taken from the settings.
  std::vector<std::string> strategies;  // None: all.
  std::vector<std::string> generators;
  std::vector<u64> sizes;
  std::vector<double> conditions;
  u64 trials = 1;
  u64 refine = 0;
  bool trace = false;
};

Record run(const Options& options, const Settings& settings);

// The system of the options, or the last of those that they generate.
System last_system(const Options& options, const Settings& settings);

// One row for each strategy of the options.
std::vector<Row> measure(const System& system, const Judge& judge, const Options& options,
                         const Settings& settings);

}  // namespace ulplab::lu
