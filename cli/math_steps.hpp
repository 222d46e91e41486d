// An expression's steps at one input, as text.
#pragma once

#include "lab/record.hpp"

namespace ulplab::cli {

// Empty if the row has none.
std::string steps_text(const Json& row);

}  // namespace ulplab::cli
