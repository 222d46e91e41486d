// A comparison on a GPU takes two passes, a block to a tile. The first counts, and finds the largest error of
// each bin of the envelopes. The second finds the least size at which that is reached, and the suspects.
#pragma once

#include "kernels/compare/scan.hpp"
#include "kernels/measure/gpu_envelope.cuh"
#include "kernels/measure/gpu_pass.cuh"

namespace ulplab::compare {

struct Arrays {
  Elements got;
  Elements want;
  u64 size;
  Rules rules;
  bool narrowed;       // GOT's words can hold values that the format does not,
  Format want_format;  // and so can WANT's in tf32.
};

using gpu::Bin;

// A tile's counts of GOT and of the rounded result, in 16 bits each.
__device__ __forceinline__ u32* tile_counts() {
  static_assert(tile_size < 1 << 16);
  __shared__ FixedArray<u32, Envelope::bin_count> counts;
  return counts.elements;
}

struct Counting {
  struct Own {
    Signs signs;
    Moments moments;
    u64 got_hash = 0;
    u64 want_hash = 0;
    bool fits = true;

    ULPLAB_HD void merge(const Own& other) {
      signs.merge(other.signs);
      moments.merge(other.moments);
      got_hash += other.got_hash;
      want_hash += other.want_hash;
      fits &= other.fits;
    }
  };

  struct Sink {
    Signs& signs;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members): as a sink has them.
    Bin* bins;

    __device__ __forceinline__ void point(Series series, double size, double error) const {
      const size_t bin = Envelope::bin_of(size);
      bins[(series * Envelope::bin_count) + bin].reach(error);
      if (series <= rounded_series) atomicAdd(&tile_counts()[bin], 1U << (16 * series));
    }
    __device__ __forceinline__ void suspect(u64 /*index*/, double /*ulp*/, double /*score*/) const {}
  };

  Arrays arrays;
  Bin* bins;
  bool planting;

  __device__ __forceinline__ static void start() {
    for (u32 bin = threadIdx.x; bin < Envelope::bin_count; bin += gpu::pass_threads) tile_counts()[bin] = 0;
  }

  __device__ __forceinline__ gpu::Result screen(u64 index, Own& own) const {
    const u64 got_word = arrays.got.word(index);
    const u64 want_word = arrays.want.word(index);
    own.got_hash += random_bits(arrays.got.array_word(got_word), index);
    own.want_hash += random_bits(arrays.want.array_word(want_word), index);
    const double got = arrays.got.value_of(got_word);
    const double want = arrays.want.value_of(want_word);
    own.moments.add(got, want);
    if (arrays.narrowed) own.fits &= is_nan(got) || Grid{arrays.rules.format}(got) == got;
    if (arrays.want_format.bits() == 19) own.fits &= is_nan(want) || Grid{arrays.want_format}(want) == want;
    if (Sink sink{own.signs, bins}; planting) plant(arrays.rules, want, sink);
    return {got, {want}};
  }

  __device__ __forceinline__ void see(u64 index, const gpu::Result& result, const Outcome& outcome,
                                      Own& own) const {
    Sink sink{own.signs, bins};
    compare::see(arrays.rules.format, arrays.rules, index, result.truth.high, 0, outcome, sink);
  }

  __device__ __forceinline__ void finish_tile() const {
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < Envelope::bin_count; bin += gpu::pass_threads) {
      const u32 both = tile_counts()[bin];
      if (both == 0) continue;
      atomicAdd(&bins[bin].count, u64{both & 0xffff});
      atomicAdd(&bins[Envelope::bin_count + bin].count, u64{both >> 16});
      tile_counts()[bin] = 0;
    }
    __syncthreads();
  }
};

// Entries that the floor does not outrank are appended.
struct Shortlist {
  gpu::List<Suspects::Entry> list;
  Suspects::Entry floor;
  bool lowest_first;

  __device__ __forceinline__ void add(double score, u64 index) const {
    if (score < floor.score) return;
    const Suspects::Entry entry = Suspects::entry(score, index, lowest_first);
    if (!(floor < entry)) list.add(entry);
  }
};

struct LocatingSink {
  Signs signs;  // The first pass has them.
  Bin* bins;
  Shortlist worst;
  Shortlist suspects;

  __device__ __forceinline__ void point(Series series, double size, double error) const {
    bins[(series * Envelope::bin_count) + Envelope::bin_of(size)].locate(size, error);
  }
  __device__ __forceinline__ void suspect(u64 index, double ulp, double score) const {
    worst.add(ulp, index);
    suspects.add(score, index);
  }
};

// Turn t takes tile t * step modulo their number, so that any run of turns is a fair sample of the array.
struct Turns {
  u64 first;
  u64 step;
  u64 tiles;
};

static __global__ void __launch_bounds__(gpu::pass_threads)
    locate_kernel(Arrays arrays, Turns turns, u64 planted, LocatingSink sink) {
  const u64 begin = (turns.first + blockIdx.x) * turns.step % turns.tiles * tile_size;
  const u64 end = smaller<u64>(arrays.size, begin + tile_size);
  const double weight = 1 / static_cast<double>(end - begin);
  double part = 0;
  for (u64 index = begin + threadIdx.x; index < end; index += gpu::pass_threads) {
    if (const double want = arrays.want[index]; is_finite(want)) part += magnitude(want) * weight;
  }
  __shared__ double mean;
  part = gpu::merge_block<gpu::pass_threads>(part, [](double left, double right) { return left + right; });
  if (threadIdx.x == 0) mean = part;
  __syncthreads();
  for (u64 index = begin + threadIdx.x; index < end; index += gpu::pass_threads) {
    const double want = arrays.want[index];
    screened(arrays.rules.format, arrays.got[index], {want}, [&](const Outcome& outcome) {
      see(arrays.rules.format, arrays.rules, index, want, mean, outcome, sink);
      return true;
    });
    if (index < planted) plant(arrays.rules, want, sink);
  }
}

}  // namespace ulplab::compare
