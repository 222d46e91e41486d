#pragma once

#include "experiments/judge/true_results.hpp"

namespace ulplab::judge {

// Sets the contract's measures, at every element, and judges the user's own bounds.
void measure_output(TrueResults& truth, const Array& got, bool signed_zeros, const Settings& settings,
                    Row& row);

}  // namespace ulplab::judge
