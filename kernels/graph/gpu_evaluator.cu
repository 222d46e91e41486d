#include "kernels/device/gpu_machine.cuh"
#include "kernels/graph/machine_evaluator.hpp"

namespace ulplab::graph {

std::unique_ptr<Evaluator> gpu_evaluator(const Sources& sources, const Gpu& gpu) {
  if (!has_cublas()) return nullptr;
  start_gpu(gpu);
  return std::make_unique<MachineEvaluator<gpu::GpuMachine>>(sources, gpu.index);
}

}  // namespace ulplab::graph
