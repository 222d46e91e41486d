// An element's error and its two parts, as shares of its |c| + sum |a| |b|.
#pragma once

#include "experiments/matmul/truth.hpp"
#include "lab/record.hpp"

namespace ulplab::matmul {

// The statistics of one of the three.
struct Shares {
  u64 count = 0;
  double max_abs = 0;
  double most = 0;
  double squares = 0;
  double total = 0;
  double outward = 0;  // Positive where the error points away from zero.

  void merge(const Shares& other);
  [[nodiscard]] Json json() const;
};

struct Split {
  Shares total, input, accumulation;
  Peak used;           // The accumulation's error, on the bound's scale.
  double ceiling = 0;  // Of that.

  // `given` is the truth, and `rounded` that of the operands as the mode took them. The bound's scale has
  // `least_result` added.
  void add(size_t index, double got, const Truth& given, const Truth& rounded, double least_result);
  void merge(const Split& other);
};

}  // namespace ulplab::matmul
