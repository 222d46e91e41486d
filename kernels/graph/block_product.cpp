// Eigen chooses its instructions as it is compiled. So on x86-64 this file is compiled a second time, for
// AVX2, with Eigen's namespace renamed so that the linker cannot take one version for the other.
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>

#include "kernels/graph/matrix_product.hpp"

namespace ulplab::graph {

#ifdef ULPLAB_FOR_AVX2
void multiply_block_with_avx2(const BlockProduct& p) {
#else
void multiply_block(const BlockProduct& p) {
#endif
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Factor = Eigen::Map<const Matrix>;
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> c(p.c, p.m, p.n, Eigen::OuterStride<>(p.pitch));
  c.noalias() = Factor(p.a, p.m, p.k) * Factor(p.b, p.n, p.k).transpose();
}

}  // namespace ulplab::graph
