// A record as the text of a file.
#pragma once

#include <string>

#include "lab/record.hpp"

namespace ulplab::report {

// One field of a row to a line, so that a change of one figure is a change of one line.
std::string json_text(const Json& record);

// One line for each row.
std::string csv_text(const Json& record);

}  // namespace ulplab::report
