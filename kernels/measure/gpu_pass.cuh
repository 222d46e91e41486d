// The pass of the measuring loop, over results that are on a GPU. Only the tally and the open cases come
// back.
//
// A piece is what an experiment adds. Each thread has an `Own` of it, and those merge in any order:
//   start()                   the block begins
//   screen(index, own)        a result and the estimate of its truth
//   see(index, result, outcome, own)
//   finish_tile()             all of the block's threads call it
#pragma once

#include "kernels/device/gpu_machine.cuh"
#include "lab/tallied.hpp"
#include "ulplab/detail/block.cuh"
#include "ulplab/detail/fixed_array.hpp"

namespace ulplab::gpu {

inline constexpr unsigned pass_threads = 256;

// Kernels append to it. The count goes on when it is full.
template <class T>
struct List {
  T* entries;
  u64* count;
  u64 room;

  __device__ __forceinline__ void add(const T& entry) const {
    if (const u64 slot = atomicAdd(count, 1ULL); slot < room) entries[slot] = entry;
  }
};

class Indices {
 public:
  explicit Indices(u64 room) : entries_(room), count_(1) { count_.clear(); }

  [[nodiscard]] List<u64> list() const { return {entries_.data(), count_.data(), entries_.size()}; }

  // Nothing if they did not all find room.
  [[nodiscard]] std::optional<std::vector<u64>> all() const {
    const u64 count = count_.first(1)[0];
    return count <= entries_.size() ? std::optional(entries_.first(count)) : std::nullopt;
  }

 private:
  Buffer<u64> entries_;
  Buffer<u64> count_;
};

struct Result {
  double got;
  DoubleDouble truth;
};

template <class Own>
struct Totals {
  Counts counts;
  Own own;

  ULPLAB_HD void merge(const Totals& other) {
    counts.merge(other.counts);
    own.merge(other.own);
  }
};

struct Tallying {
  Format format;
  Demands demands;
  u64 tile_size;
  u64* histogram;
  List<u64> open;
  double* errors;  // If they are wanted.
};

template <class Piece>
__global__ void __launch_bounds__(pass_threads)
    pass_kernel(Tallying pass, Piece piece, u64 first, u64 end, Totals<typename Piece::Own>* totals) {
  __shared__ FixedArray<u32, histogram_bins> histogram;
  if (threadIdx.x < histogram_bins) histogram[threadIdx.x] = 0;
  piece.start();
  __syncthreads();
  using Sum = Totals<typename Piece::Own>;
  Sum sum;
  for (u64 tile = first + (blockIdx.x * pass.tile_size); tile < end; tile += gridDim.x * pass.tile_size) {
    for (u64 index = tile + threadIdx.x; index < smaller(end, tile + pass.tile_size); index += pass_threads) {
      const Result result = piece.screen(index, sum.own);
      const auto count = [&](const Outcome& outcome) {
        const int bin = sum.counts.add(outcome, index, result.got);
        if (bin >= 0) atomicAdd(&histogram[bin], 1U);
        if (pass.errors != nullptr) pass.errors[index] = bin < 0 ? -1 : magnitude(outcome.signed_ulp);
        piece.see(index, result, outcome, sum.own);
        return true;
      };
      if (!screened(pass.format, pass.demands, result.got, result.truth, count)) pass.open.add(index);
    }
    piece.finish_tile();
  }
  __syncthreads();
  if (threadIdx.x < histogram_bins) atomicAdd(&pass.histogram[threadIdx.x], u64{histogram[threadIdx.x]});
  sum = merge_block<pass_threads>(sum, [](Sum left, const Sum& right) {
    left.merge(right);
    return left;
  });
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

template <class Piece>
class Pass {
 public:
  static constexpr u64 launch_size = 1 << 26;  // Calibrated, as in gpu_slices.hpp.

  Pass(Format format, Demands demands, u64 tile_size, u64 most_open, double* errors = nullptr)
      : histogram_(histogram_bins),
        blocks_(1 << 10),
        open_(most_open),
        pass_{format, demands, tile_size, histogram_.data(), open_.list(), errors} {
    histogram_.clear();
    blocks_.clear();
  }

  // `first` must begin a tile.
  void add(const Piece& piece, u64 first, u64 count) {
    in_slices(count, launch_size, [&](u64 done, u64 size) {
      const u64 blocks = std::min<u64>(blocks_.size(), (size + pass_.tile_size - 1) / pass_.tile_size);
      launch(pass_kernel<Piece>, blocks, pass_threads, pass_, piece, first + done, first + done + size,
             blocks_.data());
      for (const auto& block : blocks_.first(blocks)) totals_.merge(block);
    });
  }

  [[nodiscard]] const typename Piece::Own& own() const { return totals_.own; }

  // Nothing if too many are open.
  [[nodiscard]] std::optional<Tallied> tallied() const {
    std::optional<std::vector<u64>> open = open_.all();
    if (!open) return std::nullopt;
    Tallied tallied{totals_.counts, {}, 0, std::move(*open)};
    histogram_.download(tallied.histogram);
    return tallied;
  }

 private:
  Buffer<u64> histogram_;
  Buffer<Totals<typename Piece::Own>> blocks_;
  Indices open_;
  Tallying pass_;
  Totals<typename Piece::Own> totals_;
};

}  // namespace ulplab::gpu
