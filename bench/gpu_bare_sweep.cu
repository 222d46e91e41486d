// The least that could be called a sweep of sinf: one kernel runs it, and another tallies it against
// binary64.
#include "bench/bench.hpp"
#include "kernels/device/gpu_machine.cuh"
#include "ulplab/detail/block.cuh"

namespace ulplab::bench {
namespace {

constexpr u32 batch = 1U << 28;
constexpr u32 threads = 256;
constexpr u32 per_block = 1U << 16;

__global__ void run_sinf(u32 first, float* outputs) {
  for (u32 i = (blockIdx.x * per_block) + threadIdx.x; i < (blockIdx.x + 1) * per_block; i += threads)
    outputs[i] = sinf(__uint_as_float(first + i));
}

// The totals are the count of misrounded results, and the bits of the largest error in ULP.
__global__ void tally_sinf(u32 first, const float* outputs, u64* totals) {
  u32 misrounded = 0;
  double worst = 0;
  for (u32 i = (blockIdx.x * per_block) + threadIdx.x; i < (blockIdx.x + 1) * per_block; i += threads) {
    const double truth = sin(static_cast<double>(__uint_as_float(first + i)));
    misrounded += static_cast<u32>(!is_nan(truth) && outputs[i] != static_cast<float>(truth));
    worst = fmax(worst, fabs(outputs[i] - truth) * power_of_two(23 - larger(exponent_field(truth), -126)));
  }
  misrounded = gpu::merge_warp(misrounded, [](u32 a, u32 b) { return a + b; });
  worst = gpu::merge_warp(worst, [](double a, double b) { return larger(a, b); });
  if (threadIdx.x % gpu::warp_size > 0) return;
  atomicAdd(&totals[0], u64{misrounded});
  atomicMax(&totals[1], bits_of(worst));
}

}  // namespace

BareSweep bare_sweep() {
  const gpu::Buffer<float> outputs(batch);
  gpu::Buffer<u64> totals(2);
  const double seconds = gpu::steady_seconds(
      [&] { totals.clear(); },
      [&] {
        for (u64 first = 0; first < 1ULL << 32; first += batch) {
          gpu::launch(run_sinf, batch / per_block, threads, static_cast<u32>(first), outputs.data());
          gpu::launch(tally_sinf, batch / per_block, threads, static_cast<u32>(first), outputs.data(),
                      totals.data());
        }
      });
  return {seconds, totals.first(1)[0]};
}

}  // namespace ulplab::bench
