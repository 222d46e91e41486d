#include "kernels/graph/matrix_product.hpp"
#include "kernels/graph/operand.hpp"
#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::graph {

// Larger blocks spend less on packing, and smaller ones keep more threads busy. The blocks do not depend on
// the number of threads, so neither do the sums.
void multiply_on_host(const MatrixProduct& product) {
  const MatrixProduct& p = product;
  const size_t side = p.batch * pieces_of(p.m, 192) * pieces_of(p.n, 192) >= 32 ? 192 : 64;
  const size_t strips = pieces_of(p.n, side);
  const size_t bands = pieces_of(p.m, side);
  const size_t task_cost = std::min(p.m, side) * std::min(p.n, side) * p.k;
  auto* multiply = multiply_block;
#ifdef __x86_64__
  if (has_avx2()) multiply = multiply_block_with_avx2;
#endif
  parallel_for(p.batch * bands * strips, 1 + ((size_t{1} << 18) / (task_cost + 64)), [&](size_t task) {
    const size_t matrix = task / strips / bands;
    const size_t top = task / strips % bands * side;
    const size_t left = task % strips * side;
    multiply({.m = static_cast<std::ptrdiff_t>(std::min(side, p.m - top)),
              .n = static_cast<std::ptrdiff_t>(std::min(side, p.n - left)),
              .k = static_cast<std::ptrdiff_t>(p.k),
              .pitch = static_cast<std::ptrdiff_t>(p.pitch),
              .a = p.a + (((matrix * p.m) + top) * p.k),
              .b = p.b + (((matrix * p.n) + left) * p.k),
              .c = p.c + (((matrix * p.m) + top) * p.pitch) + left});
  });
}

}  // namespace ulplab::graph
