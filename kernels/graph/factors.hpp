// A product's operands, as the dense matrices that a library multiplies.
#pragma once

#include "kernels/graph/matrix_product.hpp"
#include "kernels/graph/pass.hpp"

namespace ulplab::graph {

template <Machine M, class Arithmetic>
class Factors {
 public:
  Factors(Pass<M, Arithmetic>& pass, int index)
      : pass_(&pass), views_{pass.operand(index, 0).without(-2), pass.operand(index, 1).without(-3)} {}

  [[nodiscard]] size_t length() const { return views_[0].shape.back(); }

  // The matrices of the result, and the rows and the columns of each.
  [[nodiscard]] std::array<size_t, 3> extents() const {
    const size_t m = views_[0].shape.end()[-2];
    return {views_[0].size() / (m * length()), m, views_[1].shape.end()[-2]};
  }

  // Calls step(row, column) over a factor, once it has been given that as its `from`, and as its `to` a
  // matrix with `copies` times the columns.
  template <class Step>
  Lease<double> packed(size_t factor, Step step, size_t copies = 1) {
    const View& view = views_.at(factor);
    const Lease<double> matrix = pass_->workspace->template take<double>(view.size() * copies);
    step.from = pass_->rows_of(view);
    step.to = matrix.get();
    M::each(view.size() / length(), length(), pass_->step_cost, step);
    return matrix;
  }

  Lease<double> multiplied(const Lease<double>& a, const Lease<double>& b, size_t copies = 1) {
    const auto [batch, m, n] = extents();
    const Lease<double> c = pass_->workspace->template take<double>(batch * m * n);
    const MatrixProduct product{batch, m, n, length() * copies, a.get(), b.get(), c.get()};
    if constexpr (M::is_host) {
      multiply_on_host(product);
    } else {
      multiply_on_gpu(product);
    }
    return c;
  }

  [[nodiscard]] const View& view(size_t factor) const { return views_.at(factor); }

 private:
  Pass<M, Arithmetic>* pass_;
  std::array<View, 2> views_;
};

}  // namespace ulplab::graph
