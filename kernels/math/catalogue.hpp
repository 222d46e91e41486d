// The functions under test. Each is data: its CUDA text, its meaning and its documented bounds.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/math/bound.hpp"
#include "lab/formula/formula.hpp"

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
  std::optional<Format> argument;        // Of x, if the function is a conversion.
  std::shared_ptr<const Formula> truth;  // In place of the meaning, which then only counts the arguments.
};

const std::vector<Function>& catalogue();

// The function with the bounds and the flushing that are documented under these NVRTC options.
Function under_flags(Function function, const std::vector<std::string>& flags);

// Whether the compiler may fuse a product with a sum under these.
bool fuses(const std::vector<std::string>& flags);

// Whether the option is one of CUDA's that change arithmetic.
bool is_cuda_flag(const std::string& flag);

// The same, to the letter, so that nothing else can ride on it.
bool is_known_cuda_flag(const std::string& flag);

}  // namespace ulplab::math
