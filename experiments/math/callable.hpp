// The sweep of a function of whole arrays, such as one of PyTorch's.
#pragma once

#include "experiments/math/math.hpp"

namespace ulplab::math {

struct CallableSubject {
  std::string name;
  std::string implementation;  // Such as "torch 2.11.0".
  Callable callable;           // Its number of arguments is that of the truth.
};

// The options' `reference` is a formula, or the bare name of a function. Of the others it takes those that
// choose the inputs, `confirm_limit` and `binades`.
Record run(CallableSubject subject, const Options& options, const Settings& settings);

}  // namespace ulplab::math
