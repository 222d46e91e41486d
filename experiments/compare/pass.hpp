// One pass over two arrays, where they are.
#pragma once

#include "experiments/compare/compare.hpp"
#include "experiments/measure/measured.hpp"
#include "kernels/compare/scan.hpp"

namespace ulplab::compare {

struct Pass {
  Scanned scanned;
  Measured measured;
  std::vector<u64> audits;
  std::vector<Witness> worst;
  double last = 0;  // Of WANT.

  // What the errors could be, at most, against a WANT that lost up to half an ULP of f64 as it was read.
  ByMeasure<double> doubt;
  bool may_be_outside = false;  // Of the tolerance.
};

bool runs_on_gpu(const Side& got, const Side& want, const Settings& settings);

// It reads streams to their ends.
Pass pass_over(Side& got, Side& want, const Rules& rules, const Settings& settings);

}  // namespace ulplab::compare
