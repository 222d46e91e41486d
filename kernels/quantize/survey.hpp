// A tensor on a device, quantised in one way after another. Both devices give the same bits.
#pragma once

#include <memory>

#include "kernels/device/device.hpp"
#include "kernels/quantize/block.hpp"

namespace ulplab::quantize {

// What is the same under every scheme.
struct Census {
  double largest = 0;  // As size_of has it.
  double largest_finite = 0;
  u64 hash = 0;  // An Array's of the same values.

  [[nodiscard]] double unit() const { return power_of_two(larger(exponent_field(largest_finite), -1000)); }

  ULPLAB_HD void merge(const Census& other) {
    *this = {larger(largest, other.largest), larger(largest_finite, other.largest_finite), hash + other.hash};
  }
};

struct BlockCounts {
  u64 zeros = 0;
  u64 not_finite = 0;

  ULPLAB_HD void merge(const BlockCounts& other) {
    *this = {zeros + other.zeros, not_finite + other.not_finite};
  }
};

Blocks blocks_of(const Extents& shape, const Scheme& scheme);

class Survey {
 public:
  Survey() = default;
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  virtual ~Survey() = default;

  // The rest are of the scheme that was last chosen.
  virtual BlockCounts choose(const Scheme& scheme) = 0;

  // The largest magnitude of each block.
  [[nodiscard]] virtual std::vector<double> maxima() const = 0;

  // `results` gets the dequantised values, unless it is empty.
  virtual Losses measure(const Quantizer& quantizer, std::span<double> results) = 0;

  [[nodiscard]] Quantizer quantizer_for(const Scheme& scheme, ScaleRule rule) const {
    return {scheme.family, scheme.element, rule, scheme.least,
            scheme.family == Family::nvfp4 ? global_scale(census.largest) : 1};
  }

  Census census;
};

// The tensor must not be empty.
std::unique_ptr<Survey> survey_of(const Tensor& tensor, const Device& device);
std::unique_ptr<Survey> gpu_survey(const Tensor& tensor, const Gpu& gpu);

}  // namespace ulplab::quantize
