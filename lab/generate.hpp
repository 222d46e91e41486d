// Generated data. Only integers and correctly rounded operations are used, so every machine makes the
// same bits.
#pragma once

#include <array>
#include <string_view>

#include "lab/array.hpp"

namespace ulplab {

struct Generator {
  std::string_view name;
  double (*value)(Format format, u64 key, u64 index);  // Null for `conditioned`.
};

extern const std::array<Generator, 8> generators;

Array generate(const Generator& generator, Format format, size_t n, u64 key);

// Values in [1/2, 1), as the second array of a dot product.
Array generate_weights(Format format, size_t n, u64 key);

// Values whose sum, or whose dot product with `weights`, has about this condition number.
Array generate_conditioned(Format format, size_t n, double condition, const Array* weights, u64 key);

// The same key gives the same permutation.
Array shuffled(const Array& values, u64 key);

}  // namespace ulplab
