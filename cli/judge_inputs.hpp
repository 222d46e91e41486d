#pragma once

#include "cli/inputs.hpp"
#include "experiments/judge/judge.hpp"

namespace ulplab::cli {

// Fills in the options' inputs and outputs, each in the format that the user most likely means.
void load_for_judge(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                    read::Options reading, judge::Options& options);

}  // namespace ulplab::cli
