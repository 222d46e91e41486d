#pragma once

#include "experiments/compare/compare.hpp"
#include "lab/read/stream.hpp"

namespace ulplab::compare {

// Reads both to their ends, a piece at a time, and fills in the row, whose format is set.
void measure_pair(read::Stream& got, read::Stream& want, const Extents& shape,
                  std::optional<Tolerance> tolerance, const Settings& settings, Row& row);

}  // namespace ulplab::compare
