// Which recipes give an output's bits, or errors like its own.
#pragma once

#include "experiments/judge/replays.hpp"

namespace ulplab::judge {

// A row's details.matches. The row must have its measures. `explained`: rounding can have made every error.
Json matches_of(Replays& replays, const Array& got, const Standing& standing, const Row& row, bool explained,
                const Progress& progress);

}  // namespace ulplab::judge
