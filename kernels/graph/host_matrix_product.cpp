#include <array>
#include <cmath>

#include "kernels/graph/matrix_product.hpp"
#include "kernels/graph/operand.hpp"
#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::graph {
namespace {

// A tile's sums fill 12 of AVX2's 16 registers, and a task's panel of b lies in the first cache.
constexpr size_t tile_rows = 6;
constexpr size_t tile_columns = 8;
constexpr size_t panel_depth = 256;
constexpr size_t task_rows = 16 * tile_rows;

using Lanes = double __attribute__((vector_size(32)));
using Panel = std::array<std::array<Lanes, 2>, panel_depth>;

// Rows past the matrix repeat its last, and are not stored.
[[gnu::always_inline]] inline void add_tile(const MatrixProduct& p, const Panel& panel, size_t depth,
                                            const double* a, size_t rows, size_t columns, double* c) {
  std::array<std::array<Lanes, 2>, tile_rows> sums{};
  std::array<const double*, tile_rows> from{};
  for (size_t i = 0; i < tile_rows; ++i) from[i] = a + (std::min(i, rows - 1) * p.k);
  for (size_t l = 0; l < depth; ++l) {
#pragma GCC unroll 6
    for (size_t i = 0; i < tile_rows; ++i) {
      sums[i][0] += from[i][l] * panel[l][0];
      sums[i][1] += from[i][l] * panel[l][1];
    }
  }
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) c[(i * p.n) + j] += sums[i][j / 4][j % 4];
  }
}

}  // namespace

void multiply_on_host(const MatrixProduct& product) {
  const MatrixProduct& p = product;
  const size_t strips = pieces_of(p.n, tile_columns);
  const size_t bands = pieces_of(p.m, task_rows);
  const size_t task_cost = std::min(p.m, task_rows) * tile_columns * p.k;
  parallel_for(p.batch * bands * strips, 1 + ((size_t{1} << 19) / task_cost), [&](size_t task) {
    vectorized([&] {
      const size_t matrix = task / strips / bands;
      const size_t top = (matrix * p.m) + (task / strips % bands * task_rows);
      const size_t bottom = std::min(top + task_rows, (matrix + 1) * p.m);
      const size_t left = task % strips * tile_columns;
      const size_t columns = std::min(tile_columns, p.n - left);
      for (size_t i = top; i < bottom; ++i) std::fill_n(p.c + (i * p.n) + left, columns, 0);
      Panel panel;  // NOLINT(cppcoreguidelines-pro-type-member-init): a small product would spend its time
                    // here.
      for (size_t start = 0; start < p.k; start += panel_depth) {
        const size_t depth = std::min(panel_depth, p.k - start);
        for (size_t j = 0; j < tile_columns; ++j) {
          const double* const b = p.b + (((matrix * p.n) + left + std::min(j, columns - 1)) * p.k) + start;
          for (size_t l = 0; l < depth; ++l) panel[l][j / 4][j % 4] = b[l];
        }
        for (size_t i = top; i < bottom; i += tile_rows)
          add_tile(p, panel, depth, p.a + (i * p.k) + start, std::min(tile_rows, bottom - i), columns,
                   p.c + (i * p.n) + left);
      }
    });
  });
}

}  // namespace ulplab::graph
