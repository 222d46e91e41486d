// Products of binary64 matrices, in any order of summation.
#pragma once

#include <cstddef>

namespace ulplab::graph {

// c[t][i][j] is the sum over l of a[t][i][l] b[t][j][l]. The rows of c are `pitch` apart, and a and b are
// dense.
struct MatrixProduct {
  size_t batch;
  size_t m;
  size_t n;
  size_t k;
  size_t pitch;
  const double* a;
  const double* b;
  double* c;
};

void multiply_on_host(const MatrixProduct& product);

// A part of one such matrix, by Eigen, in the calling thread.
struct BlockProduct {
  std::ptrdiff_t m;
  std::ptrdiff_t n;
  std::ptrdiff_t k;
  std::ptrdiff_t pitch;
  const double* a;
  const double* b;
  double* c;
};

void multiply_block(const BlockProduct& p);
void multiply_block_with_avx2(const BlockProduct& p);  // On x86-64.

// By cuBLAS, on the current GPU.
void multiply_on_gpu(const MatrixProduct& product);
bool has_cublas();

}  // namespace ulplab::graph
