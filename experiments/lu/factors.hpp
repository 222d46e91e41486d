// What the factors tell of the elimination that made them.
#pragma once

#include "kernels/lu/solver.hpp"
#include "lab/record.hpp"

namespace ulplab::lu {

enum class Status : unsigned char { solved, zero_pivot, overflow };

// Of the steps up to the first breakdown. Steps count from 1.
struct Course {
  Status status = Status::solved;
  std::optional<u64> step;  // Of the breakdown.
  double largest_in_u = 0;
  double smallest_pivot = infinity();
  u64 smallest_pivot_step = 0;
  Peak multiplier;  // The largest, with its step.
  u64 row_swaps = 0;
  u64 column_swaps = 0;
};

Course course_of(const Solved& solved);

// The matrix before the first step and after each, replayed from the swaps. `a` is what was factored.
Json trace_of(const Array& a, const Solved& solved, const Course& course);

}  // namespace ulplab::lu
