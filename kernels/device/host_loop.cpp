#include "kernels/device/host_loop.hpp"

#include "lab/parallel.hpp"

namespace ulplab {

void host_loop(size_t count, const std::function<void(size_t)>& body) { parallel_for(count, 256, body); }

}  // namespace ulplab
