// A computed product against the exact one, at every element.
#pragma once

#include "experiments/matmul/truth.hpp"
#include "experiments/settings.hpp"

namespace ulplab::matmul {

// Fills in the row's measures and bounds. `given` is the truth, and `rounded` that of the operands as the
// mode took them.
void judge(const Mode& mode, const Array& got, const Truth& given, const Truth& rounded,
           const Settings& settings, Row& row);

}  // namespace ulplab::matmul
