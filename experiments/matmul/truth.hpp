// The true elements of a product: all from a screen, and any one exactly.
#pragma once

#include "kernels/matmul/product.hpp"
#include "reference/exact.hpp"

namespace ulplab::matmul {

// The screen of one set of operands, which must outlive it.
class Truth {
 public:
  Truth(const Operands& operands, double least_factor, const Device& device);

  // The truth is within `radius` of high + low, and high is their rounded sum.
  struct Known {
    double high;
    double low;
    double radius;
    double size;

    [[nodiscard]] double below(double x) const { return (x - high) - low; }
  };
  [[nodiscard]] Known operator[](size_t index) const;

  [[nodiscard]] const Operands& operands() const { return *operands_; }

  [[nodiscard]] double least_factor() const { return least_factor_; }

 private:
  const Operands* operands_;
  double least_factor_;
  Estimates estimates_;
  bool extreme_;  // Products may underflow or overflow in binary64.
};

reference::Exact exact_element(const Operands& operands, size_t index);

}  // namespace ulplab::matmul
