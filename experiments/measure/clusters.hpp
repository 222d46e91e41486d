// Where an array's largest errors lie together: in a last row, in one tile, or at the edge of every tile.
#pragma once

#include "lab/record.hpp"
#include "lab/suspects.hpp"
#include "lab/tensor.hpp"
namespace ulplab {

// For each axis, the set of its indices that holds the most surprising share of the top suspects, if chance
// would do as much less than once in a thousand arrays.
Json clusters_json(const Suspects& suspects, const Extents& shape);

}  // namespace ulplab
