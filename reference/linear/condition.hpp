// The size of A^-1. Private to reference/.
#pragma once

#include <optional>

#include "reference/linear/elimination.hpp"

namespace ulplab::reference {

// A ceiling on its 2-norm, wrong with a chance below 2^-51, or nothing if refinement with this inverse does
// not converge.
std::optional<Float> inverse_ceiling(const Array& a, size_t n, const Inverse& inverse, u64 key);

// Its 1-norm, from below: the norm of one of its columns.
Float inverse_estimate(const Array& a, size_t n, const Inverse& inverse, const Float& ceiling);

}  // namespace ulplab::reference
