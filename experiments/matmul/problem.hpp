// The matrices of one product, read or generated.
#pragma once

#include "experiments/provenance.hpp"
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

struct Files {
  std::string a;
  std::string b;
  bool transpose_a = false;
  bool transpose_b = false;
  std::optional<u64> k;  // It gives raw bytes a shape.
};

// Refuses what is past the limits, or would not fit in memory.
void check_sizes(Sizes sizes);

Problem read_problem(const Files& files, const read::Options& reading);
Problem generate_problem(const std::string& generator, Sizes sizes, Format format, u64 seed);

// C is m by n, one row of n that all rows share, or one number.
void add_start(Problem& problem, const std::string& c, read::Options reading);

}  // namespace ulplab::matmul
