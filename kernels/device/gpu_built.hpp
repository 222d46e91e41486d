// What nvcc built this program's own kernels for.
#pragma once

#include <cuda_runtime_api.h>

namespace ulplab::gpu {

// Whether they were compiled for just this architecture. They may run on others too.
bool built_for(int architecture);

// On the current device.
cudaError_t load_a_kernel();

}  // namespace ulplab::gpu
