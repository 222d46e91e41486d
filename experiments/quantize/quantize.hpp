// What each way to quantise costs a tensor, or whether the user's own quantiser follows one.
#pragma once

#include "experiments/input.hpp"
#include "experiments/settings.hpp"

namespace ulplab::quantize {

// Its tensors are read one at a time. `load` gives nothing for one that holds no real numbers.
struct Checkpoint {
  std::string name;
  std::vector<std::string> names;
  std::function<std::optional<Input>(size_t index)> load;
};

struct Options {
  std::optional<Input> array;
  std::optional<Checkpoint> checkpoint;  // In its place.
  std::vector<std::string> schemes;      // None stands for all, as it does among the rules.
  std::vector<std::string> rules;
  bool transpose = false;
  std::optional<Extents> shape;  // Of raw bytes.
  std::optional<Input> activations;

  // The user's own quantisation of the array.
  std::optional<Input> codes;
  std::optional<Input> scales;
  std::optional<Input> global_scale;
  std::vector<std::string> allowed;  // Kinds of departure that are meant.
};

// Refuses what it can without the tensors' values.
void check(const Options& options, const Settings& settings);

// A row for each scheme and rule, or with the user's codes, one.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::quantize
