// Warp and block layers for any plain value, for nvcc and NVRTC.
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab::gpu {

inline constexpr unsigned warp_size = 32;

// The value of the lane whose number differs from this one's by the bits of `distance`.
template <class T>
__device__ __forceinline__ T from_partner(T value, unsigned distance) {
  u32 words[(sizeof(T) + 3) / 4]{};  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std::array.
  memcpy(words, &value, sizeof(T));
  for (u32& word : words) word = __shfl_xor_sync(~0U, word, static_cast<int>(distance));
  memcpy(&value, words, sizeof(T));
  return value;
}

// Merges the values of the first `lanes` lanes, a power of two, by pairing neighbours level by level.
// Lane 0 gets the result.
template <class T, class Merge>
__device__ __forceinline__ T merge_warp(T value, Merge merge, unsigned lanes = warp_size) {
  // Unrolling a large merge costs NVRTC more time than it saves.
  [[maybe_unused]] constexpr int unrolled = sizeof(T) > 32 ? 1 : 5;
#pragma unroll unrolled
  for (unsigned distance = 1; distance < lanes; distance *= 2)
    value = merge(value, from_partner(value, distance));
  return value;
}

// The same over a block of `Threads` threads. Thread 0 gets the result.
template <unsigned Threads, class T, class Merge>
__device__ __forceinline__ T merge_block(T value, Merge merge) {
  constexpr unsigned warps = Threads / warp_size;
  __shared__ __align__(16) unsigned char storage[warps * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
  T* const by_warp = reinterpret_cast<T*>(storage);
  value = merge_warp(value, merge);
  __syncthreads();  // A previous call may still be reading.
  if (threadIdx.x % warp_size == 0) by_warp[threadIdx.x / warp_size] = value;
  __syncthreads();
  return threadIdx.x < warp_size ? merge_warp(by_warp[threadIdx.x % warps], merge, warps) : value;
}

}  // namespace ulplab::gpu
