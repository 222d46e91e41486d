// The user's own outputs of an operation, against the truth of its inputs.
#pragma once

#include "experiments/arrays/extents.hpp"
#include "experiments/arrays/tolerance.hpp"
#include "experiments/settings.hpp"

namespace ulplab::judge {

struct Options {
  std::string operation;
  std::vector<std::string> inputs;  // Array arguments.
  std::vector<std::string> outputs;
  Json choices = Json::object();  // Such as {"axis": [-1]}.
  std::vector<Extents> shapes;    // Of the raw inputs, in order.
  std::optional<Tolerance> tolerance;
  read::Options reading;
  std::optional<Format> recorded_format;  // For verify: what an output without a type of its own was read as.
};

// One row for each output, in order.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::judge
