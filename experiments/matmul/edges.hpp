// Operands that reach every corner of a matrix unit. Each pair of rows is one case, over three or more
// blocks.
#pragma once

#include "kernels/matmul/product.hpp"

namespace ulplab::matmul {

// A product of `side` by `side` elements.
Operands edge_cases(Format input, size_t side, u64 seed);

}  // namespace ulplab::matmul
