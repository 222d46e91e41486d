// One round of the search: from the worst inputs of the last round to the windows of the next.
//
// A rounding error is nearly random from one input to the next, under an envelope that changes slowly, and
// jumps at the seams between a function's branches. So the worst of many inputs lies where the envelope is
// high. Some of the roundings also stay put over short runs of inputs. Each round samples windows around the
// worst inputs of the round before, of other widths than theirs, and so climbs at every scale.
#pragma once

#include "experiments/math/inputs.hpp"

namespace ulplab::math {

// The worst input of a window, which had 2^x_bits by 2^y_bits bit patterns.
struct Candidate {
  Point point;
  double error = 0;
  int x_bits = 0;
  int y_bits = 0;
};

// Sorts them from the worst, and keeps the first of each input.
void rank_candidates(std::vector<Candidate>& candidates);

// Its sizes, for a round of so many inputs.
struct Beam {
  explicit Beam(u64 inputs);

  // The parents of the next round, from ranked candidates.
  [[nodiscard]] std::vector<Candidate> survivors(std::span<const Candidate> ranked) const;

  // `count` windows, shared evenly among the parents.
  [[nodiscard]] std::vector<Box> windows_around(const InputSpace& space, std::span<const Candidate> parents,
                                                size_t count, u64 key) const;

  u64 each;  // The inputs of a window, a power of two.
  size_t windows;
};

}  // namespace ulplab::math
