// The handles of cuBLAS and its like.
#pragma once

#include <vector>

#include "kernels/device/dynamic_library.hpp"
#include "kernels/device/gpu_runtime.hpp"

namespace ulplab::gpu {

// One for each GPU, kept to the end: making one costs more than a small problem.
template <class Handle, class Create>
Handle context_of(const Create& create) {
  thread_local std::vector<Handle> contexts;
  int device = 0;
  check(cudaGetDevice(&device), "asking for the device");
  contexts.resize(std::max<size_t>(contexts.size(), device + 1));
  if (contexts[device] == nullptr) create(&contexts[device]);
  return contexts[device];
}

}  // namespace ulplab::gpu
