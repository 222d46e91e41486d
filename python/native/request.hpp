// A call from Python, turned into an experiment's options and run. Nothing here touches the interpreter.
#pragma once

#include "experiments/input.hpp"
#include "experiments/settings.hpp"
#include "kernels/math/outputs.hpp"

namespace ulplab::python {

struct Given {
  Input input;
  bool typed;  // A list, a scalar or an array of integers is not, and comes as f64.
};

struct Request {
  std::string experiment;  // Or "sweep".
  Json words;              // The arguments that are neither tensors nor keywords.
  Json keywords;
  std::vector<Given> inputs;
  std::vector<Given> outputs;  // Under test.
  std::function<Tensor(std::span<const Tensor>)> callable;
};

// The request's keywords choose the context's device.
Record run(Request& request, const Context& context);

}  // namespace ulplab::python
