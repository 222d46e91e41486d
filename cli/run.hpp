#pragma once

#include <string>
#include <vector>

namespace ulplab::cli {

// Runs a command line, given without the program's name, and returns the exit status.
int run(const std::vector<std::string>& arguments);

}  // namespace ulplab::cli
