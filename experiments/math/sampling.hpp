// A sweep that cannot try every input.
#pragma once

#include "experiments/math/inputs.hpp"
#include "experiments/math/sweep.hpp"

namespace ulplab::math {

// Makes `count` evaluations: special values, samples over all exponents, and with an eighth of them a
// search that closes in on the worst ULP errors and on the worst errors under each bound.
void sample(Sweep& sweep, const InputSpace& space, std::span<const Bound> bounds, u64 count, u64 seed);

}  // namespace ulplab::math
