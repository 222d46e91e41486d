// The array argument of `quantize`, which may be a whole checkpoint.
#pragma once

#include "cli/inputs.hpp"
#include "experiments/quantize/quantize.hpp"

namespace ulplab::cli {

// Gives the options their array, or their checkpoint.
void load_for_quantize(const std::string& text, const read::Options& reading, quantize::Options& options);

}  // namespace ulplab::cli
