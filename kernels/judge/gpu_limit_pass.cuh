// The pass over the limits on a GPU, a thread to a segment. It runs twice, as its envelopes need.
#pragma once

#include "kernels/judge/limit_pass.hpp"
#include "kernels/measure/gpu_envelope.cuh"
#include "ulplab/detail/block.cuh"
#include "ulplab/detail/fixed_array.hpp"

namespace ulplab::judge {

inline constexpr unsigned limit_threads = 128;

struct LimitTotals {
  ElementCounts counts;
  FixedArray<u64, series_count> outside{};  // Of the given tolerance.

  ULPLAB_HD void merge(const LimitTotals& other) {
    counts.add(other.counts);
    for (size_t series = 0; series < series_count; ++series) outside[series] += other.outside[series];
  }
};

struct LimitRoom {
  gpu::Bin* bins;
  GroupSums* sums;
  LimitTotals* totals;  // Of each block.
  double* shares;       // If they are wanted.
  Tolerance given;
};

// The series that has as many points in each bin, and whose bins hold the count.
constexpr Series counted_as(size_t series) {
  if (series == nonzero_sizes) return nonzero_sizes;
  return series == own_errors || series == zero_errors ? own_errors : rounded_errors;
}

// A block has room for two counts of 16 bits in each bin. So the second run counts the third series.
template <bool Second>
struct LimitSink {
  LimitRoom room;
  u64 first;
  u32* counts;
  LimitTotals totals;

  __device__ __forceinline__ void point(Series series, double size, double error) {
    const size_t place = Envelope::bin_of(size);
    gpu::Bin& bin = room.bins[(series * Envelope::bin_count) + place];
    if constexpr (Second) {
      bin.locate(size, error);
      if (series == rounded_errors) atomicAdd(&counts[place], 1U);
    } else {
      bin.reach(error);
      if (series == own_errors || series == nonzero_sizes)
        atomicAdd(&counts[place], series == own_errors ? 1U : 1U << 16);
      totals.outside[series] += static_cast<u64>(!room.given.admits(size, error));
    }
  }

  __device__ __forceinline__ void suspect(u64 index, double share) const {
    if (room.shares != nullptr) room.shares[index - first] = share;
  }
};

template <bool Second>
__global__ void __launch_bounds__(limit_threads)
    limit_kernel(LimitPass pass, LimitRoom room, u64 first_block) {
  static_assert(limit_threads * Segments::size < 1 << 16);
  __shared__ FixedArray<u32, Envelope::bin_count> counts;
  for (u32 bin = threadIdx.x; bin < Envelope::bin_count; bin += limit_threads) counts[bin] = 0;
  __syncthreads();
  LimitSink<Second> sink{room, pass.pairs.first, counts.elements};
  const u64 block = first_block + blockIdx.x;
  if (const u64 segment = (block * limit_threads) + threadIdx.x; segment < pass.segments.count()) {
    const GroupSums sums = pass(segment, sink.totals.counts, sink);
    if constexpr (!Second) room.sums[segment] = sums;
  }
  __syncthreads();
  gpu::Bin* const low = room.bins + ((Second ? rounded_errors : own_errors) * Envelope::bin_count);
  gpu::Bin* const high = room.bins + (nonzero_sizes * Envelope::bin_count);
  for (u32 bin = threadIdx.x; bin < Envelope::bin_count; bin += limit_threads) {
    if (const u64 count = counts[bin] & 0xffff; count > 0) atomicAdd(&low[bin].count, count);
    if (const u64 count = counts[bin] >> 16; count > 0) atomicAdd(&high[bin].count, count);
  }
  if constexpr (!Second) {
    const LimitTotals all =
        gpu::merge_block<limit_threads>(sink.totals, [](LimitTotals left, const LimitTotals& right) {
          left.merge(right);
          return left;
        });
    if (threadIdx.x == 0) room.totals[block] = all;
  }
}

}  // namespace ulplab::judge
