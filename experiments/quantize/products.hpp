// What quantising a layer's weights, and its activations too, does to their product.
#pragma once

#include "kernels/matmul/product.hpp"
#include "kernels/quantize/survey.hpp"
#include "lab/record.hpp"

namespace ulplab::quantize {

// Of X W^T, by a chain of FMAs in f64, whose bits are the same on both devices.
class LayerProduct {
 public:
  LayerProduct(const Tensor& activations, const Tensor& weights, const Device& device);

  // For the quantised weights, which the caller writes.
  [[nodiscard]] std::span<double> weights() const { return operands_.b.all(); }

  // A row's details.product_error: the relative L2 error with those weights, and with quantised activations
  // too.
  Json errors(const Scheme& scheme, ScaleRule rule);

 private:
  [[nodiscard]] Array product() const;

  Device device_;
  Array activations_;
  std::unique_ptr<Survey> survey_;
  matmul::Operands operands_;
  Array exact_;
};

}  // namespace ulplab::quantize
