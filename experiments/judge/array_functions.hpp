// The functions that a formula over arrays may call.
#pragma once

#include "experiments/judge/array_formula.hpp"

namespace ulplab::judge {

struct Arguments {
  std::vector<graph::Value> positional;
  NamedValues keywords;
  bool ends_with_digits = false;  // The last positional one was written as a whole number.
};

// Each call is one step of the reference. What does not fit is an InputError.
graph::Value call_array_function(std::string_view name, Arguments arguments, graph::Builder& builder);

// If it is a constant that a double holds.
std::optional<double> number_in(const graph::Value& x);

}  // namespace ulplab::judge
