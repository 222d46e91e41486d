// What every output in one format is held to.
#pragma once

#include "experiments/judge/replays.hpp"

namespace ulplab::judge {

struct Standard {
  Standard(Problem& setup, Format format, std::optional<Tolerance> given, const Settings& settings);
  Standard(const Standard&) = delete;
  Standard& operator=(const Standard&) = delete;
  ~Standard() = default;

  Problem* problem;
  TrueResults truth;
  std::vector<Recipe> recipes;
  Replays sample;
  ToleranceStudy tolerances;
  Json details;  // What the rows have in common.
};

}  // namespace ulplab::judge
