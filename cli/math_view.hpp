#pragma once

#include <string>

#include "lab/record.hpp"

namespace ulplab::cli {

// A math record for the terminal. `details` adds the histograms and the errors by input range.
std::string math_view(const Json& record, bool details);

}  // namespace ulplab::cli
