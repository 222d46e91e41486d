// Arrays on one device, ready to be reduced by any algorithm.
#pragma once

#include <memory>
#include <optional>

#include "kernels/device/device.hpp"
#include "kernels/sum/algorithms.hpp"
#include "lab/array.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::sum {

struct Reduced {
  double value = 0;               // In the arrays' format.
  std::optional<ExactSum> exact;  // In its place, from an exact algorithm.
  std::optional<Array> prefixes;  // In its place, from a scan.
  double seconds = 0;             // Until one result is on the host, or all prefixes are on the device.
};

class Reducer {
 public:
  Reducer() = default;
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  virtual ~Reducer() = default;

  // With `timed`, quick work is repeated and `seconds` is the median.
  virtual Reduced run(const Algorithm& algorithm, bool timed) = 0;
};

// x, and y if there is one, are in the accumulator's format, are not empty, and outlive the reducer.
std::unique_ptr<Reducer> host_reducer(const Array& x, const Array* y);
std::unique_ptr<Reducer> gpu_reducer(const Array& x, const Array* y, const Gpu& gpu);

}  // namespace ulplab::sum
