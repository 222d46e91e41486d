#pragma once

#include <string>
#include <vector>

namespace ulplab::cli {

// Runs a command line, given without the program's name, and returns the exit status.
int run(const std::vector<std::string>& arguments);

// The words that start this program again. One that is not the process's executable must set them.
std::vector<std::string>& own_command();

}  // namespace ulplab::cli
