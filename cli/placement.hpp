// Which of its machine's GPUs and cores a rank takes.
#pragma once

#include "experiments/settings.hpp"

namespace ulplab::cli {

// Sets the device and the threads. It refuses ranks whose results might differ.
void place_rank(std::string request, Settings& settings);

}  // namespace ulplab::cli
