// Matrices made from a seed. They keep their bits from release to release.
#pragma once

#include <array>
#include <string_view>

#include "lab/array.hpp"

namespace ulplab::lu {

struct Recipe {
  Format format;
  size_t n;
  u64 key = 0;
  double condition = 1;
};

struct Generator {
  std::string_view name;
  bool random;
  double (*entry)(const Recipe& recipe, size_t i, size_t j);
  bool conditioned = false;  // The entries are singular values, between random orthogonal matrices.
};

extern const std::array<Generator, 8> generators;

Array generate(const Generator& generator, const Recipe& recipe);

}  // namespace ulplab::lu
