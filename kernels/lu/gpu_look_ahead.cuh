// Partial pivoting is a long chain that leaves most of a GPU idle, and needs only its own panel. So a few
// blocks update the next panel and choose its pivots, while the others update the rest. Each entry has the
// same FMAs, in the same order, as without.
#pragma once

#include "kernels/lu/gpu_panel.cuh"
#include "kernels/lu/gpu_select.cuh"

namespace ulplab::lu {

// The row `own` of the next panel, after the updates of the panel at `first`. The whole block calls it.
template <class T>
__device__ __forceinline__ PanelRow<T> updated_row(Square<T> a, u32 first, u32 own) {
  constexpr u32 slice = 16;
  constexpr u32 pack = Pack<T>::size;
  __shared__ PanelRow<T> top[slice];  // NOLINT(modernize-avoid-c-arrays): shared memory.
  PanelRow<T> row = row_at(a[own] + first + panel_width);
  for (u32 begin = first; begin < first + panel_width; begin += slice) {
    __syncthreads();
    for (u32 e = threadIdx.x * pack; e < slice * panel_width; e += match_rows * pack)
      pack_at(&top[e / panel_width].at[e % panel_width]) =
          pack_at(a[begin + (e / panel_width)] + first + panel_width + (e % panel_width));
    Pack<T> next = pack_at(a[own] + begin);
    __syncthreads();
#pragma unroll 1
    for (u32 k = 0; k < slice; k += pack) {
      const Pack<T> multipliers = next;
      if (k + pack < slice) next = pack_at(a[own] + begin + k + pack);
#pragma unroll
      for (u32 e = 0; e < pack * panel_width; ++e) {
        T& value = row.at[e % panel_width];
        value =
            fused(-multipliers.at[e / panel_width], top[k + (e / panel_width)].at[e % panel_width], value);
      }
    }
  }
  return row;
}

// All its blocks must run at once. The first are the mailboxes'.
template <class T>
__global__ __launch_bounds__(update_threads, 1) void update_and_choose(Square<T> a, u32 first, u32* winners,
                                                                       Mailboxes<T> mailboxes) {
  const u32 next = first + panel_width;
  const u32 count = a.n - next;
  if (blockIdx.x < mailboxes.blocks) {
    if (threadIdx.x >= match_rows) return;
    const u32 index = (blockIdx.x * match_rows) + threadIdx.x;
    // A thread past the last row follows one in the padding, which nothing writes here.
    const u32 own = next + smaller(index, count);
    PanelRow<T> row = updated_row(a, first, own);
    if (index < count) *reinterpret_cast<PanelRow<T>*>(a[own] + next) = row;
    play_match<T, true>(row, own, next, count, winners, mailboxes);
    return;
  }
  const u32 columns = (count - panel_width + tile_size - 1) / tile_size;
  const u32 tiles = columns * ((count + tile_size - 1) / tile_size);
  for (u32 tile = blockIdx.x - mailboxes.blocks; tile < tiles; tile += gridDim.x - mailboxes.blocks) {
    update_tile(a, first, next + (tile / columns * tile_size),
                next + panel_width + (tile % columns * tile_size));
    __syncthreads();
  }
}

}  // namespace ulplab::lu
