// The ieee experiment: does this device do the arithmetic that one thinks it does?
#pragma once

#include "experiments/ieee/check.hpp"

namespace ulplab::ieee {

std::vector<std::string> group_names();

// Of these groups, or of all, with `check` first in their params.
std::vector<Check> chosen_checks(const std::vector<std::string>& groups, std::optional<Format> format);

// Compiles what the checks will run on such a GPU.
void precompile(std::span<const Check> checks, const Device& device);

Record run(const std::vector<std::string>& groups, const Settings& settings);

}  // namespace ulplab::ieee
