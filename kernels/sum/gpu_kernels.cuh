// The kernels behind the GPU's backend.
#pragma once

#include "kernels/sum/steps.hpp"
#include "ulplab/detail/block.cuh"
#include "ulplab/detail/exact_kernel.cuh"

namespace ulplab::sum {

inline constexpr unsigned block_threads = 256;

// Values that are read 16 bytes at a time.
template <class T, size_t Count>
struct alignas(16) Packed {
  std::array<T, Count> values;
};

template <class T>
__global__ void atomic_kernel(const T* x, size_t n, T* total) {
  if (thread_index() >= n) return;
  if constexpr (std::is_floating_point_v<T>) {
    atomicAdd(total, x[thread_index()]);
  } else {
    atomicAdd(reinterpret_cast<decltype(native(*x))*>(total), native(x[thread_index()]));
  }
}

// One block stages the terms in shared memory, and its first thread takes them in order. A chain that
// `resumes` starts from the state in `result`.
template <class Step, class T>
__global__ void __launch_bounds__(512) chain_kernel(Step step, const T* x, const T* y, size_t n, T* prefixes,
                                                    typename Step::State* result, bool resumes) {
  constexpr size_t stage = 2048;
  __shared__ Packed<T, stage> xs;
  __shared__ Packed<T, stage> ys;
  auto state = resumes && threadIdx.x == 0 ? *result : Step::start();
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

template <class T>
__global__ void exact_dot_kernel(const T* x, const T* y, size_t n, ExactSum* by_thread, bool resumes) {
  ExactSum sum = resumes ? by_thread[thread_index()] : ExactSum();
  for (size_t i = thread_index(); i < n; i += thread_count()) sum.add_product(widened(x[i]), widened(y[i]));
  by_thread[thread_index()] = sum;
}

}  // namespace ulplab::sum
