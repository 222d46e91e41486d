// What a judged row says of why it fails.
#pragma once

#include "report/array_view.hpp"

namespace ulplab::report {

// Its causes, or failing those the recipes that are like it.
std::string causes_text(const Json& row);

// A map of where it fails, unless that is everywhere.
std::string heat_text(const Json& row);

}  // namespace ulplab::report
