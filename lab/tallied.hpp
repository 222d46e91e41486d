// What a pass over an array's results brings back, from the host's threads or from a GPU.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "lab/numeric/screen.hpp"

namespace ulplab {

struct Tallied : Counts {
  std::array<u64, histogram_bins> histogram{};
  u64 confirmed = 0;      // By MPFR.
  std::vector<u64> open;  // Indices that are not counted yet.

  // Gives the ULP error, or -1 for a special mismatch.
  [[gnu::always_inline]] double count(const Outcome& outcome, u64 index, double got) {
    const int bin = add(outcome, index, got);
    if (bin < 0) return -1;
    ++histogram[bin];
    return magnitude(outcome.signed_ulp);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it merges the base too.
  void merge(const Tallied& other) {
    Counts::merge(other);
    std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
    confirmed += other.confirmed;
    open.insert(open.end(), other.open.begin(), other.open.end());
  }
};

}  // namespace ulplab
