// The triangular solves, a panel at a time.
#pragma once

#include "kernels/lu/gpu_row.cuh"

namespace ulplab::lu {

// Half of a block's threads solve the panel's own triangle; as in the factorization, every block does so for
// itself. Each of the others follows along with one unsolved entry of `rest`. The solution goes to `known`.
template <class T, bool Upper>
__global__ __launch_bounds__(2 * panel_width) void substitute_panel(Square<T> a, u32 first, T* rest,
                                                                    T* known) {
  __shared__ T solution[panel_width];  // NOLINT(modernize-avoid-c-arrays)
  const u32 t = threadIdx.x;
  const u32 width = smaller(panel_width, a.n - first);
  const u32 distance = t < panel_width ? 0 : blockIdx.x * panel_width;
  const u32 own = (Upper ? first - distance : first + distance) + (t % panel_width);
  const PanelRow<T> row = row_at(a[own] + first);
  T value = own < a.n ? rest[own] : 0;
#pragma unroll
  for (u32 step = 0; step < panel_width; ++step) {
    const u32 k = Upper ? panel_width - 1 - step : step;
    if (t == k) solution[k] = Upper ? value / row.at[k] : value;
    __syncthreads();
    if (k < width) value = fused(-row.at[k], solution[k], value);
  }
  if (distance > 0 && own < a.n) rest[own] = value;
  if (blockIdx.x == 0 && t < width) known[own] = solution[t];
}

}  // namespace ulplab::lu
