// The ieee experiment: does this device do the arithmetic that one thinks it does?
#pragma once

#include "experiments/ieee/check.hpp"

namespace ulplab::ieee {

std::vector<std::string> group_names();

// Of these groups, or of all, with `check` first in their params.
std::vector<Check> chosen_checks(const std::vector<std::string>& groups, std::optional<Format> format);

// Compiles what the checks will run on such a GPU.
void precompile(std::span<const Check> checks, const Device& device);

Record run_checks(const std::vector<std::string>& groups, const Settings& settings);

struct Options {
  std::vector<std::string> words;  // "formats"; "show" and a value; or groups of checks.
  bool bits = false;
  bool saturate = false;
};

Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::ieee
