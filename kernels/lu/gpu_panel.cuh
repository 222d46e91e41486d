// One panel of the elimination, once its pivots are on the diagonal: the diagonal block, the edges below and
// beside it, and the update of all that is left.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/lu/gpu_row.cuh"

namespace ulplab::lu {

// NOLINTBEGIN(modernize-avoid-c-arrays): registers and shared memory.

// Half of a block's threads factor the diagonal block, a row each. Every block does so for itself, which
// costs less than waiting for one that does. Each of the other threads follows along with one row of L
// (blockIdx.y = 0), or a step behind with one column of U. Since other blocks may still be reading the
// diagonal block, its factors go to `diagonals`.
template <class T>
__global__ __launch_bounds__(2 * panel_width) void factor_panel(Square<T> a, u32 first, Square<T> diagonals) {
  __shared__ PanelRow<T> rows_of_u[2];  // From the diagonal on.
  __shared__ PanelRow<T> columns_of_l[2];
  const u32 t = threadIdx.x % panel_width;
  const bool edge = threadIdx.x >= panel_width;
  const bool beside = edge && blockIdx.y == 1;
  const bool reports = blockIdx.x + blockIdx.y == 0;
  const u32 own = first + t + (edge ? (blockIdx.x + 1) * panel_width : 0);
  PanelRow<T> row;
  if (beside) {
#pragma unroll
    for (u32 k = 0; k < panel_width; ++k) row.at[k] = a[first + k][own];
  } else {
    row = row_at(a[own] + first);
  }
  const u32 steps = smaller(panel_width, a.n - first);
  for (u32 k = 0; k <= steps; ++k) {
    if (threadIdx.x == k && k < steps) rows_of_u[k % 2] = row;
    __syncthreads();
    if (beside) {
      if (k == 0) continue;
      a[first + k - 1][own] = row.at[0];
      row.eliminate(row.at[0], columns_of_l[(k - 1) % 2]);
    } else if (k < steps) {
      // In f32 a copy fits in registers, and its loads then overlap the division.
      const std::conditional_t<sizeof(T) == 4, PanelRow<T>, const PanelRow<T>&> pivot_row = rows_of_u[k % 2];
      if (edge && reports && t >= k) diagonals[first + k][t] = rows_of_u[k % 2].at[t - k];
      if (own <= first + k) continue;
      const T multiplier = row.at[0] / pivot_row.at[0];
      if (edge) a[own][first + k] = multiplier;
      if (!edge) columns_of_l[k % 2].at[t - k] = multiplier;
      if (!edge && reports) diagonals[own][k] = multiplier;
      row.eliminate(multiplier, pivot_row);
    }
  }
}

// Later panels neither read nor swap a finished diagonal block, so all go home at the end.
template <class T>
struct PlaceDiagonals {
  Square<T> diagonals;
  Square<T> a;

  __device__ void operator()(size_t i, size_t j) const {
    const u32 column = (i / panel_width * panel_width) + j;
    if (column < a.n) a[i][column] = diagonals[i][j];
  }
};

inline constexpr u32 tile_size = 2 * panel_width;
inline constexpr u32 update_threads = 256;

// A block keeps a tile in registers, 8 by 8 to a thread, and takes L and U through shared memory in slices,
// of which one arrives while another is used. Each entry's FMAs come in order of k.
template <class T>
__device__ __forceinline__ void update_tile(Square<T> a, u32 first, u32 row, u32 column) {
  constexpr u32 pack = Pack<T>::size;
  constexpr u32 slice = 4 * pack;
  constexpr u32 side = 8;
  constexpr u32 lanes = tile_size / side;
  __shared__ Pack<T> left[2][tile_size][slice / pack];
  __shared__ Pack<T> top[2][slice][tile_size / pack];

  const u32 x = threadIdx.x % lanes;
  const u32 y = threadIdx.x / lanes;
  const auto fetch = [&](u32 s) {
#pragma unroll
    for (u32 e = threadIdx.x; e < tile_size * slice / pack; e += update_threads) {
      const u32 k = first + (s * slice);
      const u32 i = e / (slice / pack);
      const u32 p = e % (slice / pack);
      __pipeline_memcpy_async(&left[s % 2][i][p], a[row + i] + k + (p * pack), 16);
      const u32 r = e / (tile_size / pack);
      const u32 q = e % (tile_size / pack);
      __pipeline_memcpy_async(&top[s % 2][r][q], a[k + r] + column + (q * pack), 16);
    }
    __pipeline_commit();
  };
  const auto entry = [&](u32 r, u32 c) -> Pack<T>& {
    return pack_at(a[row + y + (r * lanes)] + column + ((x + (c * lanes)) * pack));
  };

  fetch(0);
  Pack<T> tile[side][side / pack];
#pragma unroll
  for (u32 e = 0; e < side * side / pack; ++e) tile[e % side][e / side] = entry(e % side, e / side);
#pragma unroll 1
  for (u32 s = 0; s < panel_width / slice; ++s) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (s + 1 < panel_width / slice) fetch(s + 1);
#pragma unroll
    for (u32 p = 0; p < slice / pack; ++p) {
      Pack<T> multipliers[side];
#pragma unroll
      for (u32 r = 0; r < side; ++r) multipliers[r] = left[s % 2][y + (r * lanes)][p];
#pragma unroll
      for (u32 k = 0; k < pack; ++k) {
#pragma unroll
        for (u32 c = 0; c < side / pack; ++c) {
          const Pack<T> u = top[s % 2][(p * pack) + k][x + (c * lanes)];
#pragma unroll
          for (u32 e = 0; e < side * pack; ++e) {
            T& value = tile[e / pack][c].at[e % pack];
            value = fused(-multipliers[e / pack].at[k], u.at[e % pack], value);
          }
        }
      }
    }
  }
#pragma unroll
  for (u32 e = 0; e < side * side / pack; ++e) entry(e % side, e / side) = tile[e % side][e / side];
}

template <class T>
__global__ __launch_bounds__(update_threads, sizeof(T) == 4 ? 2 : 1) void update_trailing(Square<T> a,
                                                                                          u32 first) {
  const u32 next = first + panel_width;
  update_tile(a, first, next + (blockIdx.y * tile_size), next + (blockIdx.x * tile_size));
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ulplab::lu
