// Where along x something happens, in a few lines.
#pragma once

#include "experiments/math/sweep.hpp"

namespace ulplab::math {

// Bit patterns of one sign, so `near` is the end nearer to zero.
struct InputRange {
  u64 near;
  u64 far;
  Selection tiles;

  // Its ends as hex floats, the lower first.
  [[nodiscard]] Json ends(Format format) const;
};

// Runs of binades in which tiles show the event. They hold every input that shows it, and with one argument
// they begin and end at such inputs.
std::vector<InputRange> input_ranges(const Sweep& sweep, const Selection& tiles,
                                     const std::function<bool(const Scan&)>& shows);

// Those of the special mismatches, the flushed results and the undecided inputs, for the record.
Json notable_ranges(const Sweep& sweep);

}  // namespace ulplab::math
