// The command line's grammar.
#pragma once

#include <span>

#include "cli/command.hpp"

namespace ulplab::cli {

// Fills in the targets of the chosen command's options, and returns that command.
// Returns null if the arguments asked for help or the version, which it has printed.
Command* parse_arguments(const std::vector<std::string>& arguments,
                         std::span<const std::unique_ptr<Command>> commands);

}  // namespace ulplab::cli
