#include "kernels/device/gpu_machine.cuh"
#include "kernels/quantize/machine_survey.hpp"

namespace ulplab::quantize {

// One that is on the host must have no strides.
std::unique_ptr<Survey> gpu_survey(const Tensor& tensor, const Gpu& gpu) {
  start_gpu(gpu);
  if (tensor.gpu) return std::make_unique<MachineSurvey<gpu::GpuMachine>>(tensor);
  const auto copy = std::make_shared<gpu::Buffer<std::byte>>(
      std::span(static_cast<const std::byte*>(tensor.data), tensor.size() * element_bytes(tensor.format)));
  return std::make_unique<MachineSurvey<gpu::GpuMachine>>(
      Tensor{copy->data(), tensor.format, tensor.shape, {}, gpu.index, copy});
}

}  // namespace ulplab::quantize
