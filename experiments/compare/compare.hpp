// An array against a reference array, which is taken as the truth.
#pragma once

#include "experiments/arrays/extents.hpp"
#include "experiments/arrays/tolerance.hpp"
#include "experiments/settings.hpp"

namespace ulplab::compare {

struct Options {
  std::string got;  // Array arguments, or two archives.
  std::string want;
  std::optional<Extents> shape;  // Of raw bytes.
  std::optional<Tolerance> tolerance;
  std::optional<std::string> tensor;  // Of two archives, this one alone.
  read::Options reading;
};

// One row, or one for each tensor. A tensor that one side lacks is a skipped row.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::compare
