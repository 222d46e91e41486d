// A bound, judged over a finished sweep.
#pragma once

#include "experiments/math/sweep.hpp"
#include "kernels/math/bound.hpp"

namespace ulplab::math {

// Where a bound holds, for a plot against x. One that restricts y holds at every x.
Json spans_of(const Domain& domain);

// Nothing if no input of the sweep lies in the bound's domain.
std::optional<BoundCheck> judge(const Sweep& sweep, const Bound& bound);

}  // namespace ulplab::math
