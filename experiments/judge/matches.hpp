// Which recipes give an output's bits, or errors like its own.
#pragma once

#include "experiments/judge/replays.hpp"

namespace ulplab::judge {

// Asks for the recipes whose errors only have the output's size, where none has its bits.
struct Hints {
  bool searched;                // The graph was, in vain.
  std::vector<Format> formats;  // That the problem holds.
};

struct Matches {
  Json list = Json::array();          // A row's details.matches.
  std::vector<const Recipe*> faults;  // Those of them that have the bits, and do not conform.
};

// The row must have its measures. `explained`: rounding can have made every error.
Matches matches_of(Replays& replays, const Array& got, const Standing& standing, const Row& row,
                   bool explained, const std::optional<Hints>& hints);

}  // namespace ulplab::judge
