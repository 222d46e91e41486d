#pragma once

#include <string>

#include "lab/record.hpp"

namespace ulplab::cli {

// A sum record for the terminal: a table for each input, or, for a curve, a line for each.
std::string sum_view(const Json& record);

}  // namespace ulplab::cli
