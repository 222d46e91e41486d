// What CUB does for the GPU's backend. It is compiled apart, because that takes long.
#pragma once

#include <cstddef>

#include "kernels/device/gpu_runtime.hpp"

namespace ulplab::sum {

using Workspace = gpu::Buffer<std::byte>;

template <class T>
struct Cub {
  static void sum(const T* x, size_t n, T* total, Workspace& workspace);
  static void scan(const T* x, size_t n, T* prefixes, Workspace& workspace);
};

// Sorts stably by all bits but the highest. Returns whichever of the two arrays then holds the keys.
template <class Word>
Word* sort_below_top_bit(Word* keys, Word* spare, size_t n, Workspace& workspace);

}  // namespace ulplab::sum
