#pragma once

#include "experiments/judge/truth.hpp"

namespace ulplab::judge {

// Sets the contract's measures, at every element, and judges the user's own bounds.
void measure_output(Truth& truth, const Array& got, bool signed_zeros, const Settings& settings, Row& row);

}  // namespace ulplab::judge
