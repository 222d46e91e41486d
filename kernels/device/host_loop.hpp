// A parallel loop on the host, for a file that nvcc compiles without OpenMP.
#pragma once

#include <cstddef>
#include <functional>

#include "lab/interruption.hpp"

namespace ulplab {

// For a body that takes a microsecond or so.
void host_loop(size_t count, const std::function<void(size_t)>& body);

}  // namespace ulplab
