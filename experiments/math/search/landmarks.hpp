// Thin places, which a sample of whole binades would pass over.
#pragma once

#include "experiments/math/inputs.hpp"
#include "kernels/math/engine.hpp"

namespace ulplab::math {

// Up to `most` pairs of neighbouring inputs between which the subject's result changes its sign, or passes
// between zero, the subnormals, the normal numbers, infinity and NaN. They are its zeros and poles, the edges
// of its domain, and where it underflows and overflows.
std::vector<Point> find_landmarks(Engine& engine, Format format, const InputSpace& space, size_t most,
                                  u64 key);

}  // namespace ulplab::math
