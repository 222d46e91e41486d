// A product of quantised arrays, as they are stored: each is its values times the scales of their blocks.
#pragma once

#include "lab/graph/builder.hpp"

namespace ulplab::graph {

struct Quantised {
  std::string name;  // For messages.
  Value values;
  std::optional<Value>
      scales;  // With the axes of the values; a list with one for each row of A or column of B;
  std::optional<Value> global;  // or, as this must be, one number.
};

// A B, or with `transposed_b` A B^T. The second result has the block of each that has scales, as it is
// stored.
std::pair<Value, std::array<Extents, 2>> scaled_matmul(const Quantised& a, const Quantised& b,
                                                       bool transposed_b);

}  // namespace ulplab::graph
