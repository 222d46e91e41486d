// The options that say what data to generate.
#pragma once

#include "cli/command.hpp"
#include "experiments/math/math.hpp"

namespace ulplab::cli {

// Each item is a value, or LO:HI[:FACTOR], which multiplies by the factor from LO and ends at HI. The factor
// is 2 if LO is written 2^k, and otherwise `factor`, or 10 for --cond.
std::vector<u64> parse_sizes(const std::vector<std::string>& lists, double factor,
                             const char* option = "--n");
std::vector<double> parse_conditions(const std::vector<std::string>& lists, const char* option = "--cond");

struct MathWords {
  std::vector<std::string> flags;  // Each may be several, parted by spaces.
  std::vector<std::string> includes;
  std::vector<std::string> macros;
  std::optional<std::string> arguments;
};

void add_math_words(const MathWords& words, math::Options& options);

}  // namespace ulplab::cli
