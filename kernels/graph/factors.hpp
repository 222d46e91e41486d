// A product's operands, as the dense matrices that a library multiplies.
#pragma once

#include "kernels/graph/matrix_product.hpp"
#include "kernels/graph/pass.hpp"

namespace ulplab::graph {

// A packing is called with a factor, a row and a column of it, and that element's place in the matrix. A task
// goes down `height` rows, which are neighbours in memory where the factor is transposed.
template <class Packing, class N>
struct PackRows {
  Packing packing;
  Operand<N> from;
  Window rows;
  size_t height;
  size_t pitch;
  double* to;

  ULPLAB_HD void operator()(size_t band, size_t column) const {
    for (size_t row = band * height; row < smaller<size_t>(rows.count, (band + 1) * height); ++row)
      packing(from, rows.first + row, column, to + (row * pitch) + column);
  }
};

template <Machine M, class Arithmetic>
class Factors {
 public:
  using N = typename Arithmetic::Number;

  Factors(Pass<M, Arithmetic>& pass, int index)
      : pass_(&pass),
        views_{pass.operand(index, 0).without(-2), pass.operand(index, 1).without(-3)},
        rows_{pass.rows_of(views_[0]), pass.rows_of(views_[1])} {}

  [[nodiscard]] size_t length() const { return views_[0].shape.back(); }

  // The matrices of the result, and the rows and the columns of each.
  [[nodiscard]] std::array<size_t, 3> extents() const {
    const size_t m = views_[0].shape.end()[-2];
    return {views_[0].size() / (m * length()), m, views_[1].shape.end()[-2]};
  }

  // Some rows of a factor, as a matrix with `copies` times its columns.
  template <class Packing>
  Lease<double> packed(size_t factor, const Packing& packing, Window rows, size_t copies = 1) {
    const size_t pitch = length() * copies;
    const Lease<double> matrix = pass_->workspace->template take<double>(rows.count * pitch);
    const size_t height = std::abs(rows_.at(factor).step) > 1 ? 16 : 1;
    M::each(pieces_of(rows.count, height), length(), height * pass_->step_cost,
            PackRows<Packing, N>{packing, rows_.at(factor), rows, height, pitch, matrix.get()});
    return matrix;
  }

  // Every row of the result reads all of the second factor, so that is packed a band at a time.
  template <class Packing>
  Lease<double> multiplied(const Packing& left, const Packing& right, size_t copies = 1) {
    const auto [batch, m, n] = extents();
    const size_t k = length() * copies;
    const size_t most = std::max<size_t>(1, factor_band / length());
    const Lease<double> a = packed(0, left, {0, batch * m}, copies);
    const Lease<double> c = pass_->workspace->template take<double>(batch * m * n);
    for (size_t first = 0; first < batch * n;) {
      const size_t matrix = first / n;
      const size_t matrices = std::clamp<size_t>(most / n, 1, batch - matrix);
      const size_t columns = std::min(most, n - (first % n));
      const Lease<double> b = packed(1, right, {first, matrices * columns}, copies);
      double* const to = c.get() + (matrix * m * n) + (first % n);
      const MatrixProduct product{matrices, m, columns, k, n, a.get() + (matrix * m * k), b.get(), to};
      if constexpr (M::is_host) {
        multiply_on_host(product);
      } else {
        multiply_on_gpu(product);
      }
      first += matrices * columns;
    }
    return c;
  }

  [[nodiscard]] const View& view(size_t factor) const { return views_.at(factor); }
  [[nodiscard]] const Operand<N>& rows(size_t factor) const { return rows_.at(factor); }

 private:
  Pass<M, Arithmetic>* pass_;
  std::array<View, 2> views_;
  std::array<Operand<N>, 2> rows_;
};

}  // namespace ulplab::graph
