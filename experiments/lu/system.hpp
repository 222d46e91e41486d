// One linear system, from the user's arrays or from a generator.
#pragma once

#include <optional>

#include "experiments/input.hpp"

namespace ulplab::lu {

struct System {
  Array a;  // Square, finite, and in f32 or f64.
  Array b;
  Provenance provenance;
  bool rounded = false;  // A is not what the user gave.

  [[nodiscard]] size_t n() const { return b.size(); }
};

// Refuses a shape that is not square, with advice that suits where the matrix came from.
u64 order_of(const Extents& shape, const Input& matrix);

// Refuses an order past the limit, or one that the memory would not hold.
void check_order(u64 n, Format format);

// With b = A times ones, rounded once, unless it is given.
System complete_system(Array a, size_t n, Provenance provenance, const std::optional<Input>& rhs);

System given_system(Input matrix, const std::optional<Input>& rhs, std::optional<Format> format);

}  // namespace ulplab::lu
