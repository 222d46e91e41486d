// The matrices of one product, given or generated.
#pragma once

#include "experiments/input.hpp"
#include "kernels/matmul/product.hpp"

namespace ulplab::matmul {

struct Sizes {
  u64 m, n, k;
};

struct Problem {
  Operands operands;
  Format format;  // The wider of those in which A and B were stored.
  Provenance provenance;
};

struct Factors {
  Input a;
  Input b;
  bool transpose_a = false;
  bool transpose_b = false;
  std::optional<u64> k;  // It gives raw bytes a shape.
};

// Refuses what is past the limits, or would not fit in memory.
void check_sizes(Sizes sizes);

Problem given_problem(const Factors& factors, std::optional<Format> format);
Problem generate_problem(const std::string& generator, Sizes sizes, Format format, u64 seed);

// C is m by n, one row of n that all rows share, or one number.
void add_start(Problem& problem, const Input& c);

}  // namespace ulplab::matmul
