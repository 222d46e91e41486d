// Statistics of many outcomes. They merge exactly and in any order, so no figure depends on how the work
// was divided among threads, blocks or machines.
#pragma once

#include "ulplab/detail/error.hpp"

namespace ulplab {

// `excess` is the steps beyond what a bound that grows with the input allows there.
// `violations` counts the exceptions to a claim that is not about errors, and `residual` is LAPACK's
// ratio for a linear system, `accumulation` a matrix product's share of sum |a| |b|, and `share` an error
// over its own element's limit. These are not tallied.
enum class Measure : unsigned char {
  ulp,
  absolute,
  relative,
  steps,
  excess,
  violations,
  residual,
  accumulation,
  share
};
inline constexpr int measure_count = 5;

// One value for each measure.
template <class T>
struct ByMeasure {
  T values[measure_count]{};  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std::array.

  ULPLAB_HD T& operator[](Measure measure) { return values[static_cast<int>(measure)]; }
  ULPLAB_HD const T& operator[](Measure measure) const { return values[static_cast<int>(measure)]; }
};

ULPLAB_HD ByMeasure<double> figures(const Outcome& outcome, double allowance = 0) {
  const auto steps = static_cast<double>(outcome.steps);
  return {{outcome.ulp, outcome.absolute, outcome.relative, steps, steps - allowance}};
}

// A maximum and the lowest index that reaches it.
struct Peak {
  double value = -infinity();
  u64 index = ~0ULL;

  [[nodiscard]] ULPLAB_HD bool empty() const { return index == ~0ULL; }
  ULPLAB_HD void merge(const Peak& other) {
    if (other.value > value || (other.value == value && other.index < index)) *this = other;
  }
};

// How often something happened, and the lowest index at which it did.
struct Occurrences {
  u64 count = 0;
  u64 first = ~0ULL;

  ULPLAB_HD void merge(const Occurrences& other) {
    count += other.count;
    first = smaller(first, other.first);
  }
};

struct Tally {
  u64 measured = 0;
  u64 misrounded = 0;
  Occurrences special_mismatches;
  Occurrences flushed;
  Occurrences wrong_zero_signs;
  ByMeasure<Peak> peaks;

  // Indices must ascend from call to call. Returns whether the outcome entered the maxima: a special
  // mismatch never does, nor a flushed result of a subject that is documented to flush.
  ULPLAB_HD bool add(const Outcome& outcome, u64 index, bool flushes = false, double allowance = 0) {
    if (outcome.special_mismatch || outcome.flushed || outcome.wrong_zero_sign) [[unlikely]] {
      if (outcome.special_mismatch) special_mismatches.merge({1, index});
      if (outcome.flushed) flushed.merge({1, index});
      if (outcome.wrong_zero_sign) wrong_zero_signs.merge({1, index});
      if (outcome.special_mismatch || (outcome.flushed && flushes)) return false;
    }
    measured += static_cast<u64>(outcome.measured);
    misrounded += static_cast<u64>(outcome.steps > 0);
    const ByMeasure<double> errors = figures(outcome, allowance);
    bool raises = false;
    for (int m = 0; m < measure_count; ++m) raises |= errors.values[m] > peaks.values[m].value;
    if (raises) [[unlikely]] {
      for (int m = 0; m < measure_count; ++m) {
        if (errors.values[m] > peaks.values[m].value) peaks.values[m] = {errors.values[m], index};
      }
    }
    return true;
  }

  ULPLAB_HD void merge(const Tally& other) {
    measured += other.measured;
    misrounded += other.misrounded;
    special_mismatches.merge(other.special_mismatches);
    flushed.merge(other.flushed);
    wrong_zero_signs.merge(other.wrong_zero_signs);
    for (int m = 0; m < measure_count; ++m) peaks.values[m].merge(other.peaks.values[m]);
  }
};

// The histogram of ULP error has bins (a, b]: eighths up to 4, then octaves, then everything above 2^33.
inline constexpr int histogram_bins = 64;

ULPLAB_HD int histogram_bin(double ulp_error) {
  // Stepping down to the previous double makes each upper edge belong to its bin.
  const double below = double_of(bits_of(ulp_error) - static_cast<u64>(ulp_error > 0));
  return below < 4 ? static_cast<int>(below * 8) : smaller(30 + exponent_field(below), histogram_bins - 1);
}

ULPLAB_HD double histogram_upper_edge(int bin) {
  if (bin < 32) return (bin + 1) / 8.0;
  return bin < histogram_bins - 1 ? power_of_two(bin - 29) : infinity();
}

}  // namespace ulplab
