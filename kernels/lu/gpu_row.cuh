// What the elimination's kernels share: a panel's row in one thread's registers, and the choice of a pivot
// within a warp.
#pragma once

#include "kernels/lu/steps.hpp"

namespace ulplab::lu {

// NOLINTBEGIN(modernize-avoid-c-arrays): registers and shared memory.

// As many values as one instruction moves.
template <class T>
struct alignas(16) Pack {
  static constexpr u32 size = 16 / sizeof(T);
  T at[size];
};

template <class T>
__device__ __forceinline__ Pack<T>& pack_at(T* values) {
  return *reinterpret_cast<Pack<T>*>(values);
}

// Each step drops the row's first entry and moves the rest down. Registers are then named by constants, with
// no need to unroll the steps. What enters at the far end is never used.
template <class T>
struct alignas(16) PanelRow {
  T at[panel_width];

  __device__ __forceinline__ void eliminate(T multiplier, const PanelRow& pivot_row) {
#pragma unroll
    for (u32 j = 1; j < panel_width; ++j) at[j - 1] = fused(-multiplier, pivot_row.at[j], at[j]);
  }
};

template <class T>
__device__ __forceinline__ PanelRow<T> row_at(const T* values) {
  return *reinterpret_cast<const PanelRow<T>*>(values);
}

// NOLINTEND(modernize-avoid-c-arrays)

__device__ __forceinline__ u32 warp_max(u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0U, value);
#else
  for (int lanes = 16; lanes > 0; lanes /= 2) value = larger(value, __shfl_xor_sync(~0U, value, lanes));
  return value;
#endif
}

__device__ __forceinline__ u64 warp_max(u64 value) {
  const u32 high = warp_max(static_cast<u32>(value >> 32));
  return (u64{high} << 32) | warp_max(value >> 32 == high ? static_cast<u32>(value) : 0);
}

template <class T>
__device__ __forceinline__ Candidate<T> warp_best(Candidate<T> own) {
  const WordOf<T> size = warp_max(own.size);
  return {size, ~warp_max(own.size == size ? ~own.place : 0)};
}

}  // namespace ulplab::lu
