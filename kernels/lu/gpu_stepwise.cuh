// Rook and complete pivoting, which may look anywhere in what is left, so that every step updates all of it.
#pragma once

#include "kernels/lu/gpu_row.cuh"

namespace ulplab::lu {

// Every thread receives the best of the block's candidates.
template <class T>
__device__ Candidate<T> block_best(Candidate<T> own) {
  __shared__ WordOf<T> sizes[32];  // NOLINT(modernize-avoid-c-arrays)
  __shared__ u32 places[32];       // NOLINT(modernize-avoid-c-arrays)
  const u32 lane = threadIdx.x % 32;
  own = warp_best(own);
  __syncthreads();
  if (lane == 0) {
    sizes[threadIdx.x / 32] = own.size;
    places[threadIdx.x / 32] = own.place;
  }
  __syncthreads();
  return warp_best(lane < blockDim.x / 32 ? Candidate<T>{sizes[lane], places[lane]} : Candidate<T>{});
}

inline constexpr u32 step_columns = 256;
inline constexpr u32 step_rows = 16;

// Applies step k - 1, if there is one, to the rows and columns from k on. Each block leaves its largest
// entry in `peaks`, if that is not null.
template <class T>
__global__ __launch_bounds__(step_columns) void update_and_search(Square<T> a, u32 k, Candidate<T>* peaks) {
  const u32 j = (k / 32 * 32) + (blockIdx.x * step_columns) + threadIdx.x;
  const u32 row = k + (blockIdx.y * step_rows);
  Candidate<T> best;
  if (j >= k && j < a.n) {
    T values[step_rows];  // NOLINT(modernize-avoid-c-arrays)
#pragma unroll
    for (u32 r = 0; r < step_rows; ++r)
      values[r] = k == 0 ? a[row + r][j] : fused(-a[row + r][k - 1], a[k - 1][j], a[row + r][j]);
#pragma unroll
    for (u32 r = 0; r < step_rows; ++r) {
      a[row + r][j] = values[r];
      if (row + r < a.n) best.merge({size_bits(values[r]), ((row + r) << 16) | j});
    }
  }
  if (peaks == nullptr) return;
  best = block_best(best);
  if (threadIdx.x == 0) peaks[(blockIdx.y * gridDim.x) + blockIdx.x] = best;
}

template <class T>
__device__ Candidate<T> largest_along(const T* values, size_t stride, u32 begin, u32 end) {
  Candidate<T> best;
  for (u32 i = begin + threadIdx.x; i < end; i += blockDim.x) best.merge({size_bits(values[i * stride]), i});
  return block_best(best);
}

inline constexpr u32 pivot_threads = 1024;

// One block takes the best of `count` peaks, or else makes the rook's search; swaps; and forms the
// multipliers.
template <class T>
__global__ __launch_bounds__(pivot_threads) void take_pivot(Square<T> a, u32 k, const Candidate<T>* peaks,
                                                            u32 count, u32* row_swaps, u32* column_swaps) {
  u32 p = k;
  u32 q = k;
  if (peaks != nullptr) {
    Candidate<T> best;
    for (u32 i = threadIdx.x; i < count; i += pivot_threads) best.merge(peaks[i]);
    best = block_best(best);
    p = best.place >> 16;
    q = best.place & 0xffff;
  } else {
    Candidate<T> best = largest_along(a[0] + k, a.stride, k, a.n);
    p = best.place;
    for (bool along_row = true;; along_row = !along_row) {
      const Candidate<T> next = largest_along(along_row ? a[p] : a[0] + q, along_row ? 1 : a.stride, k, a.n);
      if (next.size <= best.size) break;
      best = next;
      (along_row ? q : p) = next.place;
    }
  }
  const T pivot = a[p][q];
  if (threadIdx.x == 0) {
    row_swaps[k] = p;
    column_swaps[k] = q;
  }
  __syncthreads();
  for (u32 j = threadIdx.x; j < a.n; j += pivot_threads) {
    const T lowered = a[k][j];
    a[k][j] = a[p][j];
    a[p][j] = lowered;
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < a.n; i += pivot_threads) {
    const T entry = a[i][q];
    a[i][q] = a[i][k];
    a[i][k] = i > k ? entry / pivot : entry;
  }
}

}  // namespace ulplab::lu
