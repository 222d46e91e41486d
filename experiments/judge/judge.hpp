// The user's own outputs of an operation, against the truth of its inputs.
#pragma once

#include "experiments/input.hpp"
#include "experiments/judge/operation.hpp"
#include "experiments/measure/tolerance.hpp"

namespace ulplab::judge {

struct Options {
  std::string operation;
  std::vector<Input> inputs;

  // Each is judged as the operation's one result, unless `results` says which of several it is.
  std::vector<Input> outputs;
  Json choices = Json::object();  // Such as {"axis": [-1]}.
  std::vector<Extents> shapes;    // Of the raw inputs, in order.
  std::optional<Tolerance> tolerance;
  std::vector<std::string>
      labels;  // Of the inputs, where the operation has none of its own, or they are extras.
  std::vector<size_t> results;
  OpaqueSteps opaque;

  // choices.suspects has a formula for each name, or null for the next of these, which have their own inputs.
  std::vector<Options> traced_suspects;
};

// Refuses what it can without the tensors' values, and gives the operation.
const Operation& check(const Options& options);

// Whether an input was given by option, as a scale is. It keeps its own format.
bool is_extra(const Options& options, size_t input);

// Whether an input counts or chooses, and so has no precision of its own.
bool is_whole(const Options& options, size_t input);

// The narrowest working format that holds all the other inputs. An extra counts as f32.
Format stored_format(const Options& options);

// One row for each output, in order.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::judge
