// The ranks that mpirun or srun started. The system's MPI is loaded only then, so nothing else needs it.
#pragma once

#include <memory>
#include <optional>

#include "lab/ranks.hpp"

namespace ulplab::cli {

// Thrown in a rank when another has failed, and will say why.
struct OtherRankFailed : std::exception {};

class LaunchedRanks : public Ranks {
 public:
  // Takes the place of this rank's next exchange. Returns whether it is the first that failed, and so the one
  // to say why.
  virtual bool fail() = 0;
};

// `mode` is auto, on or off. Null if this process runs by itself, as it does if the ranks' arguments differ.
std::unique_ptr<LaunchedRanks> join_ranks(const std::string& mode, const std::vector<std::string>& arguments);

}  // namespace ulplab::cli
