// The matmul experiment: matrix products against the exact one, and what the matrix units do.
#pragma once

#include "experiments/matmul/problem.hpp"
#include "experiments/settings.hpp"

namespace ulplab::matmul {

struct Options {
  std::vector<Input> arrays;   // A and B.
  std::optional<Input> start;  // C.
  bool transpose_a = false;
  bool transpose_b = false;

  std::vector<std::string> modes;  // None: all but the bare instructions, or with `probe` only those.
  std::vector<std::string> generators;
  std::vector<u64> m, n, k;
  bool probe = false;
  std::function<void(std::string_view mode, const Array& result, Sizes sizes)> save;
};

// Refuses what it can without the tensors' values.
void check(const Options& options, const Settings& settings);

Record run(const Options& options, const Settings& settings);

std::vector<Mode> chosen_modes(const Options& options);

// The input of the options, or the first of those that they generate.
Problem first_problem(const Options& options, const Settings& settings);

// One row for each mode of the options.
std::vector<Row> rows_for(const Problem& problem, const Options& options, const Settings& settings);

}  // namespace ulplab::matmul
