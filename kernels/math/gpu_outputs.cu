#include "kernels/device/gpu_machine.cuh"
#include "kernels/math/kept_outputs.hpp"

namespace ulplab::math {
namespace {

u64 spare_memory() {
  // The screen takes 1 GiB, and a batch that is made again, with its inputs, up to 2 GiB.
  constexpr size_t reserve = size_t{3} << 30;
  size_t free = 0;
  size_t total = 0;
  gpu::check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free - std::min(free, reserve);
}

}  // namespace

template <class Word>
std::unique_ptr<Outputs<Word>> gpu_outputs(const Callable& callable, const Gpu& gpu) {
  Callable returning = callable;
  returning.call = [call = callable.call, gpu](std::span<const Tensor> arguments) {
    Tensor result = call(arguments);
    start_gpu(gpu);  // It may have made another current.
    return result;
  };
  // Long enough to hide the time that Python takes for a call, and short enough for its temporaries.
  return kept_outputs<gpu::GpuMachine, Word>(returning, {gpu.index, 1 << 26, spare_memory});
}

template std::unique_ptr<Outputs<u32>> gpu_outputs(const Callable&, const Gpu&);
template std::unique_ptr<Outputs<u64>> gpu_outputs(const Callable&, const Gpu&);

}  // namespace ulplab::math
