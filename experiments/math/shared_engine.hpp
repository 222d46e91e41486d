// An engine whose tiles are dealt among the ranks.
#pragma once

#include "kernels/math/engine.hpp"
#include "lab/ranks.hpp"

namespace ulplab::math {

std::unique_ptr<Engine> shared_among(Ranks& ranks, std::unique_ptr<Engine> own);

}  // namespace ulplab::math
