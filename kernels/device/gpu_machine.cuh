// The current GPU, as a Machine.
#pragma once

#include "kernels/device/gpu_slices.hpp"
#include "kernels/device/machine.hpp"

namespace ulplab::gpu {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, Arguments... arguments) {
  kernel<<<blocks, threads>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

inline constexpr unsigned step_threads = 128;

// It needs no division to find its place.
template <class Step>
__global__ void light_kernel(size_t rows, size_t columns, Step step) {
  const size_t column = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  for (size_t row = blockIdx.y; row < rows && column < columns; row += gridDim.y) step(row, column);
}

template <class Step>
__global__ void __launch_bounds__(step_threads)
    step_kernel(size_t first, size_t end, size_t columns, Step step) {
  const size_t index = first + (size_t{blockIdx.x} * step_threads) + threadIdx.x;
  if (index < end) step(index / columns, index % columns);
}

// A step is one chain, too long for a thread of one launch.
struct TooSerial : std::exception {};

struct GpuMachine {
  static constexpr bool is_host = false;

  template <class T>
  using Buffer = gpu::Buffer<T>;

  template <class T>
  static void fetch(const T* from, std::span<T> to) {
    gpu::fetch(from, to);
  }

  template <class T>
  static void store(std::span<const T> from, T* to) {
    gpu::store(from, to);
  }

  template <class Step>
  static void each(size_t rows, size_t columns, const Step& step) {
    // Few tasks go in small blocks, to reach every multiprocessor.
    const unsigned threads = rows * columns < 1 << 16 ? 32 : 256;
    const dim3 blocks((columns + threads - 1) / threads, std::min<size_t>((rows + 2) / 3, 65535));
    launch(light_kernel<Step>, blocks, threads, rows, columns, step);
  }

  template <class Step>
  static void each(size_t rows, size_t columns, size_t cost, const Step& step) {
    // The most for one launch, and for one thread (calibrated).
    constexpr size_t launch_cost = size_t{1} << 29;
    constexpr size_t thread_cost = size_t{1} << 17;
    if (cost > thread_cost) throw TooSerial();
    in_slices(rows * columns, launch_cost / std::max<size_t>(cost, 1), [&](size_t first, size_t count) {
      launch(step_kernel<Step>, (count + step_threads - 1) / step_threads, step_threads, first, first + count,
             columns, step);
    });
  }

  static void finish() { check(cudaDeviceSynchronize(), "running a kernel"); }

  static double seconds(const std::function<void()>& prepare, const std::function<void()>& work) {
    return steady_seconds(prepare, work);
  }
};

}  // namespace ulplab::gpu
