// Choosing a panel's pivots, on a copy of it in registers, and bringing them to the top. Eliminating the
// permuted panel afterwards repeats the very operations that partial pivoting made here.
#pragma once

#include "kernels/lu/gpu_row.cuh"

namespace ulplab::lu {

// NOLINTBEGIN(modernize-avoid-c-arrays): shared memory.

// How the blocks of one match show each other their best rows, without a barrier. Each 64-bit word holds 32
// bits of the row, the row's place and the step, so a word that names the step awaited is whole and fresh.
// Two sets of boxes take turns: a block posts step k + 2 only after reading everyone's k + 1, which each
// posts only when it has finished with k.
template <class T>
struct Mailboxes {
  static constexpr u32 parts = sizeof(T) / 4;
  static constexpr u32 words = panel_width * parts;
  static constexpr u32 nowhere = 0xffff;

  volatile u64* memory;  // 2 * words for each block, all zero before the first step.
  u32 blocks;

  [[nodiscard]] __device__ volatile u64* box(u32 block, u32 step) const {
    return memory + (((size_t{2} * block) + (step % 2)) * words);
  }

  [[nodiscard]] __device__ u64 await(u32 block, u32 step, u32 word) const {
    u64 letter = 0;
    while ((letter & 0xffff) != step + 1) letter = box(block, step)[word];
    return letter;
  }

  // The first two words by one load, since each round trip is a fifth of a step.
  [[nodiscard]] __device__ ulonglong2 await_first(u32 block, u32 step) const {
    ulonglong2 letters{};
    while ((letters.x & 0xffff) != step + 1 || (letters.y & 0xffff) != step + 1)
      asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(letters.x), "=l"(letters.y)
                   : "l"(box(block, step)));
    return letters;
  }

  // Every thread of every block calls this with its block's best row. The best of all is left in `chosen`.
  __device__ u32 exchange(u32 step, u32 place, const PanelRow<T>& row, PanelRow<T>& chosen) const {
    const u32 t = threadIdx.x;
    if (t < words) {
      const u64 bits = __builtin_bit_cast(WordOf<T>, row.at[t / parts]) >> (32 * (t % parts));
      box(blockIdx.x, step)[t] = (bits << 32) | (u64{place & nowhere} << 16) | (step + 1);
    }
    Candidate<T> best;
    for (u32 block = t % 32; block < blocks; block += 32) {
      const auto [letter, second] = await_first(block, step);
      auto bits = static_cast<WordOf<T>>(letter >> 32);
      if constexpr (parts == 2) bits |= second >> 32 << 32;
      // The sender rides below the place, where it cannot change the order.
      const u32 from = (static_cast<u32>(letter) & (nowhere << 16)) | block;
      if (from >> 16 != nowhere) best.merge({size_bits(__builtin_bit_cast(T, bits)), from});
    }
    best = warp_best(best);
    if (t < words) {
      const auto bits = static_cast<u32>(await(best.place & 0xffff, step, t) >> 32);
      memcpy(reinterpret_cast<char*>(&chosen) + (size_t{4} * t), &bits, 4);
    }
    __syncthreads();
    return best.place >> 16;
  }
};

// A thread holds the row `own`, one of `count`. With `Together` the mailboxes' blocks play one match, which
// is partial pivoting; without, each block plays its own.
template <class T, bool Together>
__device__ __forceinline__ void play_match(PanelRow<T>& row, u32 own, u32 first, u32 count, u32* winners,
                                           Mailboxes<T> mailboxes) {
  constexpr u32 warps = match_rows / 32;
  __shared__ PanelRow<T> offered[2][warps];
  __shared__ WordOf<T> sizes[2][warps];
  __shared__ u32 places[2][warps];
  __shared__ PanelRow<T> chosen;

  const u32 index = (blockIdx.x * match_rows) + threadIdx.x;
  const u32 start = Together ? 0 : blockIdx.x * match_rows;
  u32 place = index < count ? index - start : ~0U;
  for (u32 k = 0; k < smaller(panel_width, count - start); ++k) {
    const u32 turn = k % 2;
    const Candidate<T> lead = warp_best<T>({place != ~0U ? size_bits(row.at[0]) : 0, place});
    if (place == lead.place && (place != ~0U || threadIdx.x % 32 == 0)) {
      offered[turn][threadIdx.x / 32] = row;
      sizes[turn][threadIdx.x / 32] = lead.size;
      places[turn][threadIdx.x / 32] = lead.place;
    }
    __syncthreads();
    Candidate<T> best;
    const PanelRow<T>* pivot_row = &offered[turn][0];
    for (u32 warp = 0; warp < warps; ++warp) {
      best.merge({sizes[turn][warp], places[turn][warp]});
      if (best.place == places[turn][warp]) pivot_row = &offered[turn][warp];
    }
    if constexpr (Together) {
      best.place = mailboxes.exchange(first + k, best.place, *pivot_row, chosen);
      pivot_row = &chosen;
    }
    if (place == best.place) {
      winners[(start / 2) + k] = own;
      place = ~0U;
    }
    if (place == k) place = best.place;
    if (place != ~0U) row.eliminate(match_multiplier(row.at[0], pivot_row->at[0]), *pivot_row);
  }
}

// `entrants` lists `count` rows, or is null for all from `first` on.
template <class T, bool Together>
__global__ __launch_bounds__(match_rows) void play_matches(Square<T> a, u32 first, const u32* entrants,
                                                           u32 count, u32* winners, Mailboxes<T> mailboxes) {
  const u32 listed = smaller((blockIdx.x * match_rows) + threadIdx.x, count - 1);
  const u32 own = entrants != nullptr ? entrants[listed] : first + listed;
  PanelRow<T> row = row_at(a[own] + first);
  play_match<T, Together>(row, own, first, count, winners, mailboxes);
}

inline constexpr u32 swapped_bytes = 64;

// A thread follows one winner, or one of the rows that the winners displace, through the panel's swaps, and
// then moves its block's `swapped_bytes` of that row in one go.
template <class T>
__global__ __launch_bounds__(match_rows) void swap_rows(Square<T> a, u32 first, const u32* winners,
                                                        u32* swaps) {
  struct alignas(16) Piece {
    T at[swapped_bytes / sizeof(T)];
  };
  __shared__ u32 partners[panel_width];
  const u32 steps = smaller(panel_width, a.n - first);
  const u32 t = threadIdx.x;
  const u32 from = t < steps ? winners[t] : first + (t % panel_width % steps);
  const Piece piece = reinterpret_cast<Piece*>(a[from])[blockIdx.x];
  u32 to = from;
  for (u32 k = 0; k < steps; ++k) {
    if (t == k) partners[k] = to;
    __syncthreads();
    to = after_swap(to, first + k, partners[k]);
  }
  if (blockIdx.x == 0 && t < steps) swaps[first + t] = partners[t];
  // A winner that began among the top rows is followed twice, and moved once.
  if (to != from && (t < steps || to >= first + steps)) reinterpret_cast<Piece*>(a[to])[blockIdx.x] = piece;
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace ulplab::lu
