// The user's own outputs of an operation, against the truth of its inputs.
#pragma once

#include "experiments/input.hpp"
#include "experiments/judge/operation.hpp"
#include "experiments/measure/tolerance.hpp"

namespace ulplab::judge {

struct Options {
  std::string operation;
  std::vector<Input> inputs;
  std::vector<Input> outputs;
  Json choices = Json::object();  // Such as {"axis": [-1]}.
  std::vector<Extents> shapes;    // Of the raw inputs, in order.
  std::optional<Tolerance> tolerance;
};

// Refuses what it can without the tensors' values, and gives the operation.
const Operation& check(const Options& options);

// One row for each output, in order.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::judge
