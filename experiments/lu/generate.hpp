// Matrices made from a seed. They keep their bits from release to release.
#pragma once

#include <array>
#include <string_view>

#include "lab/array.hpp"

namespace ulplab::lu {

struct MatrixSpec {
  Format format;
  size_t n;
  u64 key = 0;
  double condition = 1;
};

struct MatrixGenerator {
  std::string_view name;
  bool random;
  double (*entry)(const MatrixSpec& spec, size_t i, size_t j);
  bool conditioned = false;  // The entries are singular values, between random orthogonal matrices.
};

extern const std::array<MatrixGenerator, 8> matrix_generators;

Array generate(const MatrixGenerator& generator, const MatrixSpec& spec);

}  // namespace ulplab::lu
