// An array of results under test, and the ways to their truth.
#pragma once

#include <functional>

#include "lab/record.hpp"
#include "lab/tallied.hpp"
#include "reference/decision.hpp"

namespace ulplab {

struct Results {
  Format format;
  u64 count;
  u64 first = 0;  // The index of the first, if they are a part of a longer array.
  std::function<double(u64 index)> got;

  // MPFR's judgement of a value in that place, if it can reach one.
  std::function<std::optional<reference::Decision>(u64 index, double got, Format, reference::Depth)> decide;

  // The screen, if there is one, and the indices at which it is held to MPFR.
  std::function<DoubleDouble(u64 index)> estimate;
  std::vector<u64> audits;
  bool exact = false;  // Its radius is always 0.

  // If it is given, those whose error may be above a bar. No others are then asked for their estimate.
  std::function<std::vector<u64>(Measure, double bar)> reaching;

  // For those that the pass left open, which ascend. It may give up on some.
  std::function<std::vector<std::optional<Outcome>>(std::span<const u64> indices)> decide_late;

  bool signed_zeros = true;  // The sign of a zero result is defined.
  bool median = false;       // It is wanted, and takes 8 bytes a result.
  size_t piece_size = 1 << 14;
};

inline Witness witness_of(reference::Decision decision, double got, std::optional<u64> index = {},
                          std::vector<double> input = {}) {
  return {std::move(input), index, got, decision.rounded, std::move(decision.exact), decision.outcome};
}

// Where MPFR cannot settle it, it has the screen's ceilings.
Witness witness_at(const Results& results, u64 index);

}  // namespace ulplab
