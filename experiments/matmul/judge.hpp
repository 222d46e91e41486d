// A computed product against the exact one, at every element.
#pragma once

#include "experiments/settings.hpp"
#include "kernels/matmul/product.hpp"
#include "reference/decision.hpp"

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

 private:
  const Operands* operands_;
  Estimates estimates_;
  bool extreme_;  // Products may underflow or overflow in binary64.
};

// From an exact dot product.
reference::Decision decide_element(const Operands& operands, size_t index, double got, Format format,
                                   reference::Depth depth);

// Fills in the row's measures and bounds. `given` is the truth, and `rounded` that of the operands as the
// mode took them.
void judge(const Mode& mode, const Array& got, const Truth& given, const Truth& rounded,
           const Settings& settings, Row& row);

}  // namespace ulplab::matmul
