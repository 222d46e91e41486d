// Products of binary64 matrices, in any order of summation.
#pragma once

#include <cstddef>

namespace ulplab::graph {

// c[t][i][j] is the sum over l of a[t][i][l] b[t][j][l]. All three are dense.
struct MatrixProduct {
  size_t batch;
  size_t m;
  size_t n;
  size_t k;
  const double* a;
  const double* b;
  double* c;
};

void multiply_on_host(const MatrixProduct& product);

// By cuBLAS, on the current GPU.
void multiply_on_gpu(const MatrixProduct& product);
bool has_cublas();

}  // namespace ulplab::graph
