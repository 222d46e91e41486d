#include "kernels/device/gpu_kernel.hpp"
#include "kernels/ieee/probe.hpp"

namespace ulplab::ieee {
namespace {

constexpr unsigned probe_threads = 256;

}  // namespace

std::vector<u64> run_on_gpu(const Probe& probe, std::span<const Operands> cases, const Gpu& gpu) {
  start_gpu(gpu);
  const gpu::Kernel kernel(source_of(probe, gpu.architecture), "run_cases");
  const gpu::Buffer<Operands> inputs(cases);
  const gpu::Buffer<u64> results(cases.size());
  kernel.launch((cases.size() + probe_threads - 1) / probe_threads, probe_threads, inputs.data(),
                cases.size(), results.data());
  return results.first(cases.size());
}

u64 count_zeros_on_gpu(const Probe& probe, u64 count, const Gpu& gpu) {
  start_gpu(gpu);
  const gpu::Kernel kernel(source_of(probe, gpu.architecture), "count_zeros");
  gpu::Buffer<u64> zeros(2);
  zeros.clear();
  kernel.launch(4096, probe_threads, count, zeros.data());
  return zeros.first(1)[0];
}

}  // namespace ulplab::ieee
