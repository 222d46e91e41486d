// A kernel that is compiled at run time.
#pragma once

#include <array>
#include <memory>

#include "kernels/device/compiler.hpp"
#include "kernels/device/gpu_runtime.hpp"

namespace ulplab::gpu {

class Kernel {
 public:
  Kernel(const Source& source, const char* name) {
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, compiled(source).data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "loading a compiled kernel");
    library_.reset(library);
    check(cudaLibraryGetKernel(&kernel_, library, name), "finding a compiled kernel");
    // Loading is lazy. Asking about the kernel finishes it now, outside any timing.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel_), "loading a compiled kernel");
  }

  // The arguments must have the types that the kernel declares.
  template <class... Arguments>
  void launch(size_t blocks, unsigned threads, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> addresses{static_cast<void*>(&arguments)...};
    check(cudaLaunchKernel(kernel_, dim3(blocks), dim3(threads), addresses.data(), 0, nullptr),
          "launching a kernel");
  }

 private:
  std::unique_ptr<CUlib_st, decltype(&cudaLibraryUnload)> library_{nullptr, cudaLibraryUnload};
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace ulplab::gpu
