// A computed product against the exact one, at every element.
#pragma once

#include "experiments/matmul/true_product.hpp"
#include "experiments/settings.hpp"

namespace ulplab::matmul {

// Fills in the row's measures and bounds. `given` is the truth, and `rounded` that of the operands as the
// mode took them.
void measure_product(const Mode& mode, const Array& got, const TrueProduct& given, const TrueProduct& rounded,
                     const Settings& settings, Row& row);

}  // namespace ulplab::matmul
