// The true elements of a product: all from a screen, and any one exactly.
#pragma once

#include <atomic>
#include <mutex>

#include "kernels/matmul/product.hpp"
#include "kernels/matmul/shares.hpp"
#include "reference/exact.hpp"

namespace ulplab::matmul {

// The screen of one set of operands, which must outlive it. It stays on the device that made it, if there is
// room.
class TrueProduct {
 public:
  TrueProduct(const Operands& operands, double least_factor, const Device& device);

  [[nodiscard]] const Operands& operands() const { return *operands_; }
  [[nodiscard]] double least_factor() const { return least_factor_; }
  [[nodiscard]] bool on_gpu() const { return estimates_.gpu.has_value(); }

  // Where they lie; or on the host, which may take a copy.
  [[nodiscard]] TrueElements elements() const { return elements_of(estimates_); }
  [[nodiscard]] TrueElements host_elements() const;

  // A few are fetched one at a time.
  [[nodiscard]] TrueElement operator[](size_t index) const;

 private:
  [[nodiscard]] TrueElements elements_of(const Tensor& tensor) const {
    return {static_cast<const Estimate*>(tensor.data), operands_->k(), extreme_};
  }

  const Operands* operands_;
  double least_factor_;
  Tensor estimates_;
  bool extreme_;
  mutable std::atomic<u64> fetched_ = 0;
  mutable std::once_flag copied_;
  mutable Tensor copy_;
};

reference::Exact exact_element(const Operands& operands, size_t index);

}  // namespace ulplab::matmul
