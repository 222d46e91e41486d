// The functions under test. Each is data: its CUDA text, its meaning and its documented bounds.
#pragma once

#include <string>
#include <vector>

#include "kernels/math/bound.hpp"
#include "lab/real.hpp"

namespace ulplab::math {

struct Function {
  std::string name;
  Format format;
  Real meaning;
  std::string expression;  // CUDA text in x and y, which have the type Value.
  std::vector<Bound> bounds;
  Rounding rounding = Rounding::nearest_even;
  bool flushes = false;      // It is documented to flush subnormal arguments and results.
  int min_architecture = 0;  // 90 for sm_90.
  bool saturate = false;
  std::optional<Format> argument;  // Of x, if the function is a conversion.
};

const std::vector<Function>& catalogue();

// The function with the bounds and the flushing that are documented under these NVRTC options.
Function under_flags(Function function, const std::vector<std::string>& flags);

}  // namespace ulplab::math
