// The options that say what data to generate.
#pragma once

#include "cli/command.hpp"

namespace ulplab::cli {

// Each item is a value, or LO:HI[:FACTOR], which multiplies by the factor from LO and ends at HI. The factor
// is 2 if LO is written 2^k, and otherwise `factor`, or 10 for --cond.
std::vector<u64> parse_sizes(const std::vector<std::string>& lists, double factor,
                             const char* option = "--n");
std::vector<double> parse_conditions(const std::vector<std::string>& lists);

}  // namespace ulplab::cli
