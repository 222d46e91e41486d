#pragma once

#include "experiments/judge/verdict.hpp"

namespace ulplab::judge {

// A row's details.matches: the recipes that give the output's bits, or else errors of its size.
Json matches_of(Standard& standard, const Array& got, Assessed& assessed, const Row& row,
                const Progress& progress);

}  // namespace ulplab::judge
