// One linear system, solved on one device by one strategy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/device/device.hpp"
#include "kernels/lu/strategies.hpp"
#include "lab/array.hpp"

namespace ulplab::lu {

struct Task {
  const Array* a;  // n by n, in f32 or f64.
  const Array* b;
  Strategy strategy;
  u64 refinements = 0;
  u64 key = 0;  // Of the butterflies.
};

// The elimination runs on through a zero pivot or an overflow, after which nothing here has a meaning.
struct Solved {
  Array factors;                  // U, and L below it.
  std::vector<u32> row_swaps;     // Step k exchanged row k with this one,
  std::vector<u32> column_swaps;  // and column k with this one.
  std::vector<Array> iterates;    // The solution, and then its value after each refinement.
  double factor_seconds = 0;      // Neither time includes copies to or from a GPU.
  double solve_seconds = 0;
};

Solved host_solve(const Task& task);
Solved gpu_solve(const Task& task, const Gpu& gpu);

// Why this GPU cannot run the task, if it cannot.
std::optional<std::string> gpu_obstacle(const Task& task, const Gpu& gpu);

// U A V^T, in A's format, for the two random orthogonal butterflies of this key.
Array butterflied(const Array& a, size_t n, u64 key);

}  // namespace ulplab::lu
