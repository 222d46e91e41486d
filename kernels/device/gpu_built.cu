#include <algorithm>
#include <array>

#include "kernels/device/gpu_built.hpp"

namespace ulplab::gpu {
namespace {

__global__ void empty_kernel() {}

}  // namespace

bool built_for(int architecture) {
#ifdef __CUDA_ARCH_LIST__
  return std::ranges::count(std::array{__CUDA_ARCH_LIST__}, 10 * architecture) > 0;
#else
  static_cast<void>(architecture);  // Only nvcc lists them.
  return false;
#endif
}

cudaError_t load_a_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, empty_kernel);
}

}  // namespace ulplab::gpu
