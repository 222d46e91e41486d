// The exact sum of an array on a GPU, as one integer for each bin of exponents.
// The kernel and its launchers are static, so that each file keeps its own architectures and default stream.
#pragma once

#include <cuda_runtime.h>

#include "ulplab/detail/bins.hpp"
#include "ulplab/detail/block.cuh"

namespace ulplab::sum {

__device__ __forceinline__ size_t thread_index() { return (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; }
__device__ __forceinline__ size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

inline size_t pieces(size_t count, size_t size) { return (count + size - 1) / size; }

struct Halves {
  i64 high;
  i64 low;
};

// Every block's cells, added as integers in two halves so that they cannot overflow.
template <class Bins>
struct BinTotals {
  FixedArray<u64, Bins::count> low;
  FixedArray<u64, Bins::count> high;
  double special;

  ULPLAB_HD void add_to(ExactSum& total) const {
    for (int bin = 0; bin < Bins::count; ++bin) {
      total.add_scaled(static_cast<i64>(low[bin]), Bins::scale(bin));
      total.add_scaled(static_cast<i64>(high[bin]), Bins::scale(bin) + 32);
    }
    total.add(special);
  }

  [[nodiscard]] ExactSum sum() const {
    ExactSum total;
    add_to(total);
    return total;
  }
};

template <class T>
struct ExactShape {
  static constexpr unsigned threads = sizeof(T) == 8 ? 128 : 256;  // As many as 48 KB of cells allow.
  static constexpr unsigned loads = sizeof(T) == 8 ? 8 : 4;        // In flight in each thread.
  static constexpr unsigned width = 16 / sizeof(T);
  static constexpr size_t tile = size_t{threads} * loads * width;
  // One tile's worth of the capacity is left for the values after the last whole tile.
  static constexpr size_t most_tiles = (BinsFor<T>::capacity / (loads * width)) - 1;

  struct alignas(16) Load : FixedArray<T, width> {};
};

// Each thread owns a column of cells in shared memory, so there are no atomics and no bank conflicts
// in the loop, whatever the exponents are.
template <class T>
static __global__ void __launch_bounds__(ExactShape<T>::threads)
    exact_kernel(const T* x, size_t n, BinTotals<BinsFor<T>>* totals) {
  using Bins = BinsFor<T>;
  using Shape = ExactShape<T>;
  using Load = typename Shape::Load;
  __shared__ FixedArray<typename Bins::Cell, size_t{Bins::count} * Shape::threads> cells;
  auto* const column = &cells[threadIdx.x];
  for (int bin = 0; bin < Bins::count; ++bin) column[bin * Shape::threads] = 0;
  double special = 0;

  const size_t tiles = n / Shape::tile;
  const auto load = [&](size_t tile, unsigned k) {
    return reinterpret_cast<const Load*>(x + (tile * Shape::tile))[(k * Shape::threads) + threadIdx.x];
  };
  FixedArray<Load, Shape::loads> ahead;
#pragma unroll
  for (unsigned k = 0; k < Shape::loads; ++k) {
    if (blockIdx.x < tiles) ahead[k] = load(blockIdx.x, k);
  }
  for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const FixedArray<Load, Shape::loads> current = ahead;
#pragma unroll
    for (unsigned k = 0; k < Shape::loads; ++k) {
      if (tile + gridDim.x < tiles) ahead[k] = load(tile + gridDim.x, k);
    }
#pragma unroll
    for (unsigned k = 0; k < Shape::loads * Shape::width; ++k) {
      Bins::template add<Shape::threads>(column, current[k / Shape::width][k % Shape::width], special);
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

// Unlike <<< >>>, it gives this launch's own status, and leaves an earlier error for its owner.
template <class... Parameters, class... Arguments>
static cudaError_t launch_on(cudaStream_t stream, void (*kernel)(Parameters...), size_t blocks,
                             unsigned threads, Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(threads);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Sets `totals` to those of x, which is aligned to 16 bytes, on the current device.
template <class T>
static cudaError_t enqueue_totals(const T* x, size_t n, BinTotals<BinsFor<T>>* totals, cudaStream_t stream) {
  using Shape = ExactShape<T>;
  int device = 0;
  int processors = 0;
  int each = 0;
  cudaError_t status = cudaMemsetAsync(totals, 0, sizeof(*totals), stream);
  if (n == 0) return status;
  if (status == cudaSuccess) status = cudaGetDevice(&device);
  if (status == cudaSuccess)
    status = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  if (status == cudaSuccess)
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, exact_kernel<T>, Shape::threads, 0);
  if (status != cudaSuccess) return status;
  // Whole waves of blocks, and enough of them that no cell overflows.
  const auto wave = static_cast<size_t>(larger(processors * each, 1));
  const size_t tiles = pieces(n, Shape::tile);
  const size_t blocks = smaller(tiles, wave * pieces(tiles, wave * Shape::most_tiles));
  return launch_on(stream, exact_kernel<T>, blocks, Shape::threads, x, n, totals);
}

}  // namespace ulplab::sum
