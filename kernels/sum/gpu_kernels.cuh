// The kernels behind the GPU's backend.
#pragma once

#include "kernels/gpu/block.cuh"
#include "kernels/sum/bins.hpp"
#include "kernels/sum/steps.hpp"

namespace ulplab::sum {

inline constexpr unsigned block_threads = 256;

__device__ __forceinline__ size_t thread_index() { return (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; }
__device__ __forceinline__ size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

// Values that are read 16 bytes at a time.
template <class T, size_t Count>
struct alignas(16) Packed {
  std::array<T, Count> values;
};

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
  if (thread_index() < count) body(thread_index());
}

template <class T>
__global__ void atomic_kernel(const T* x, size_t n, T* total) {
  if (thread_index() >= n) return;
  if constexpr (std::is_floating_point_v<T>) {
    atomicAdd(total, x[thread_index()]);
  } else {
    atomicAdd(reinterpret_cast<decltype(native(*x))*>(total), native(x[thread_index()]));
  }
}

// One block stages the terms in shared memory, and its first thread takes them in order.
template <class Step, class T>
__global__ void __launch_bounds__(512)
    chain_kernel(Step step, const T* x, const T* y, size_t n, T* prefixes, typename Step::State* result) {
  constexpr size_t stage = 2048;
  __shared__ Packed<T, stage> xs;
  __shared__ Packed<T, stage> ys;
  auto state = Step::start();
  for (size_t first = 0; first < n; first += stage) {
    const auto count = static_cast<unsigned>(smaller(stage, n - first));
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
      xs.values[i] = x[first + i];
      ys.values[i] = y != nullptr ? y[first + i] : T{};
    }
    __syncthreads();
    // A run's loads all come before its stores, so that only the arithmetic is a chain.
    for (unsigned i = 0; threadIdx.x == 0 && i < count; i += run_length) {
      const auto run = reinterpret_cast<const Packed<T, run_length>&>(xs.values[i]);
      auto other = reinterpret_cast<const Packed<T, run_length>&>(ys.values[i]);
#pragma unroll
      for (unsigned k = 0; k < run_length; ++k) {
        if (i + k < count) state = step(state, run.values[k], other.values[k]);
        if constexpr (std::is_same_v<Step, Add<T>>) other.values[k] = state;
      }
      if (prefixes != nullptr) reinterpret_cast<Packed<T, run_length>&>(ys.values[i]) = other;
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count && prefixes != nullptr; i += blockDim.x)
      prefixes[first + i] = ys.values[i];
  }
  if (threadIdx.x == 0) *result = state;
}

// A block makes 12 levels of the tree: 4 in each thread, unless its run is serial, and 8 across threads.
template <class Step, bool Serial, class In>
__global__ void __launch_bounds__(block_threads)
    tree_kernel(const In* in, size_t n, typename Step::State* out) {
  using Lowest = Leaf<Step, Serial, In>;
  using State = typename Step::State;
  const size_t first = thread_index() * run_length;
  Packed<In, run_length> run;
  if (first + run_length <= n) {
    run = reinterpret_cast<const Packed<In, run_length>*>(in)[thread_index()];
  } else {
    run.values = Lowest::load(in, n, first);
  }
  const State total = gpu::merge_block<block_threads>(Lowest::fold(run.values),
                                                      [](State a, State b) { return Step::merge(a, b); });
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

struct Halves {
  i64 high;
  i64 low;
};

// Every block's cells, added as integers in two halves so that they cannot overflow.
template <class Bins>
struct BinTotals {
  std::array<u64, Bins::count> low;
  std::array<u64, Bins::count> high;
  double special;
};

template <class T>
struct ExactShape {
  static constexpr unsigned threads = sizeof(T) == 8 ? 128 : 256;  // As many as 48 KB of cells allow.
  static constexpr unsigned loads = sizeof(T) == 8 ? 8 : 4;        // In flight in each thread.
  static constexpr unsigned width = 16 / sizeof(T);
  static constexpr size_t tile = size_t{threads} * loads * width;
  // One tile's worth of the capacity is left for the values after the last whole tile.
  static constexpr size_t most_tiles = (BinsFor<T>::capacity / (loads * width)) - 1;
};

// Each thread owns a column of cells in shared memory, so there are no atomics and no bank conflicts
// in the loop, whatever the exponents are.
template <class T>
__global__ void __launch_bounds__(ExactShape<T>::threads)
    exact_kernel(const T* x, size_t n, BinTotals<BinsFor<T>>* totals) {
  using Bins = BinsFor<T>;
  using Shape = ExactShape<T>;
  using Load = Packed<T, Shape::width>;
  __shared__ std::array<typename Bins::Cell, size_t{Bins::count} * Shape::threads> cells;
  auto* const column = &cells[threadIdx.x];
  for (int bin = 0; bin < Bins::count; ++bin) column[bin * Shape::threads] = 0;
  double special = 0;

  const size_t tiles = n / Shape::tile;
  const auto load = [&](size_t tile, unsigned k) {
    return reinterpret_cast<const Load*>(x + (tile * Shape::tile))[(k * Shape::threads) + threadIdx.x];
  };
  std::array<Load, Shape::loads> ahead;
#pragma unroll
  for (unsigned k = 0; k < Shape::loads; ++k) {
    if (blockIdx.x < tiles) ahead[k] = load(blockIdx.x, k);
  }
  for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const std::array<Load, Shape::loads> current = ahead;
#pragma unroll
    for (unsigned k = 0; k < Shape::loads; ++k) {
      if (tile + gridDim.x < tiles) ahead[k] = load(tile + gridDim.x, k);
    }
#pragma unroll
    for (unsigned k = 0; k < Shape::loads * Shape::width; ++k) {
      Bins::template add<Shape::threads>(column, current[k / Shape::width].values[k % Shape::width], special);
    }
  }
  for (size_t i = (tiles * Shape::tile) + thread_index(); i < n; i += thread_count())
    Bins::template add<Shape::threads>(column, x[i], special);

  __syncthreads();
  const unsigned lane = threadIdx.x % gpu::warp_size;
  for (int bin = static_cast<int>(threadIdx.x / gpu::warp_size); bin < Bins::count;
       bin += Shape::threads / gpu::warp_size) {
    Halves halves{};
    for (unsigned t = lane; t < Shape::threads; t += gpu::warp_size) {
      const i64 whole = Bins::whole(cells[(bin * Shape::threads) + t], bin, special);
      halves = {halves.high + (whole >> 32), halves.low + (whole & 0xffffffff)};
    }
    halves =
        gpu::merge_warp(halves, [](Halves a, Halves b) { return Halves{a.high + b.high, a.low + b.low}; });
    if (lane == 0 && halves.high != 0) atomicAdd(&totals->high[bin], static_cast<u64>(halves.high));
    if (lane == 0 && halves.low != 0) atomicAdd(&totals->low[bin], static_cast<u64>(halves.low));
  }
  if (special != 0) atomicAdd(&totals->special, special);
}

template <class T>
__global__ void exact_dot_kernel(const T* x, const T* y, size_t n, ExactSum* by_thread) {
  ExactSum sum;
  for (size_t i = thread_index(); i < n; i += thread_count()) sum.add_product(widened(x[i]), widened(y[i]));
  by_thread[thread_index()] = sum;
}

}  // namespace ulplab::sum
