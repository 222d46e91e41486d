// The file from which a search goes on after an interruption.
#pragma once

#include "experiments/math/math.hpp"

namespace ulplab::cli {

// It refuses a file that is no checkpoint, or is that of another run. The first rank reads and writes it.
math::Checkpoint checkpoint_in(const std::string& path, const math::Options& options,
                               const Settings& settings);

}  // namespace ulplab::cli
