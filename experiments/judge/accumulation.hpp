// Whether an FP8 product was added up in the tensor core all the way, or moved to f32 now and then.
#pragma once

#include "experiments/judge/replays.hpp"

namespace ulplab::judge {

struct Accumulation {
  const Recipe* recipe;
  double explained;  // The share of the output's distance from an f32 sum that the recipe removes.
  u64 elements;

  [[nodiscard]] bool is_fast() const { return recipe->promotion == graph::endless_run; }
  // It accounts for nearly all of the error, and the options do not allow it.
  [[nodiscard]] bool is_fault() const { return !recipe->conforming && explained > 0.9; }

  // A row's details.accumulation, and an entry of its details.causes.
  [[nodiscard]] Json json() const;
  [[nodiscard]] Json cause() const;
};

// Libraries apply their scales in different orders, so it goes by nearness, and not by the very bits. Nothing
// unless one way is far nearer than the others.
std::optional<Accumulation> accumulation_of(const Problem& problem, const Subject& subject, Replays& replays);

// Where terms have one sign, an FP8 unit may lose a tenth of a long sum, and the limits of noise that large
// let nearly anything pass. But the loss is the unit's own and no noise. So under such limits an output must
// also be near an f32 sum, or near one unit's, at its first elements and around its worst.
bool needs_replay(const Standing& standing, Format format);
bool is_near_a_replay(const Problem& problem, const Subject& subject, const Standing& standing,
                      Replays& replays);

}  // namespace ulplab::judge
