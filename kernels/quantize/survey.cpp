#include "kernels/device/host_machine.hpp"
#include "kernels/quantize/machine_survey.hpp"

namespace ulplab::quantize {

Blocks blocks_of(const Extents& shape, const Scheme& scheme) {
  const u64 columns = shape.empty() ? 1 : shape.back();
  const u64 rows = shape.size() < 2 ? 1 : shape.end()[-2];
  return {count_of(shape) / (rows * columns), rows, columns, scheme.rows, scheme.columns};
}

std::unique_ptr<Survey> survey_of(const Tensor& tensor, const Device& device) {
  Tensor own = tensor;
  const std::vector<Axis> axes = tensor.axes();
  // Without strides, finding an element takes no division.
  if (axes.size() == 1 && axes[0].stride == 1) own.strides.clear();
  if (device.gpu && tensor.gpu == device.gpu->index) return gpu_survey(own, *device.gpu);
  own = on_host(own);
  if (!own.strides.empty()) own = Tensor::of(own.values(), own.shape);
  return device.gpu ? gpu_survey(own, *device.gpu) : std::make_unique<MachineSurvey<HostMachine>>(own);
}

}  // namespace ulplab::quantize
