// What the measuring loop finds, and the row that is made of it.
#pragma once

#include "experiments/settings.hpp"
#include "lab/tallied.hpp"

namespace ulplab {

struct Measured {
  u64 count = 0;
  Tallied tallied;                  // Its maxima are ceilings.
  std::optional<Witness> worst;     // By ULP error,
  std::optional<Witness> farthest;  // and by absolute error.
  std::optional<Witness> mismatch;  // The first.
  double unranked = 0;  // The highest absolute ceiling that was too far down the list to be decided.
  u64 undecided = 0;
  ByMeasure<double> ceilings;  // Of the errors that are not in the tally.
  double median_ulp = quiet_nan();

  // With more results, whose indices are higher or start again. There is then no median.
  void merge(const Measured& later);

  // The row's counts, maxima and witnesses.
  void write(Row& row) const;

  // The user's own, judged by a row that has been written. `broken`: there are no results to meet them.
  [[nodiscard]] std::vector<BoundCheck> bounds(const Settings& settings, const Row& row,
                                               bool broken = false) const;
};

}  // namespace ulplab
