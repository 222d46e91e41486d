// The sum experiment: reductions against their exact values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/settings.hpp"
#include "experiments/sum/problem.hpp"

namespace ulplab::sum {

// The most runs of one algorithm on one input.
inline constexpr u64 run_limit = 1'000'000;

struct Options {
  std::vector<Input> arrays;
  std::string operation = "sum";
  std::vector<std::string> algorithms;  // None: all.
  std::optional<Format> accumulate;
  std::vector<std::string> generators;
  std::vector<u64> sizes;
  std::vector<double> conditions;
  u64 repeat = 1;
  u64 shuffle = 0;
};

// Refuses what it can without the tensors' values.
void check(const Options& options, const Settings& settings);

Record run(const Options& options, const Settings& settings);

// The input of the options, or the first of those that they generate.
Problem first_problem(const Options& options, const Settings& settings);

// One row for each algorithm of the options.
std::vector<Row> rows_for(const Problem& problem, const Options& options, const Settings& settings);

}  // namespace ulplab::sum
