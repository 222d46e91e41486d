// The three kinds of ieee record, for the terminal.
#pragma once

#include <string>

#include "lab/record.hpp"

namespace ulplab::cli {

std::string formats_view(const Json& record);
std::string show_view(const Json& record);
std::string checks_view(const Json& record);

}  // namespace ulplab::cli
