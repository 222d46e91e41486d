// Which GPUs there are, and whether this build can run on them.
#include <cstdlib>

#include "kernels/device/compiler.hpp"
#include "kernels/device/device.hpp"
#include "kernels/device/gpu_built.hpp"
#include "kernels/device/gpu_runtime.hpp"
#include "lab/failure.hpp"

namespace ulplab {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int driver_version() {
  int version = 0;
  gpu::check(cudaDriverGetVersion(&version), "asking for the driver's version");
  return version;
}

int attribute_of(int index, cudaDeviceAttr attribute) {
  int value = 0;
  gpu::check(cudaDeviceGetAttribute(&value, attribute, index), "describing the device");
  return value;
}

std::string why_unusable(const Gpu& gpu) {
  if (const auto missing = gpu::compiler_missing())
    return fmt::format(
        "NVRTC cannot be loaded ({}); put its folder in LD_LIBRARY_PATH or, for Python, install ulplab[cu12] "
        "or ulplab[cu13]",
        *missing);
  if (!gpu::compiles_for(gpu.architecture))
    return fmt::format("CUDA {} cannot compile for the {}, which is sm_{}; build with a toolkit that can",
                       gpu.runtime, gpu.name, gpu.architecture);
  // Loading a kernel costs a context, so it is tried only where there is doubt.
  if (gpu::built_for(gpu.architecture) && driver_version() >= CUDART_VERSION) return "";
  start_gpu(gpu);
  const cudaError_t status = gpu::load_a_kernel();
  if (status == cudaSuccess) return "";
  return fmt::format(
      "this build's kernels do not load on the {} ({}); configure it with -DCMAKE_CUDA_ARCHITECTURES={}",
      gpu.name, cudaGetErrorString(status), gpu.architecture);
}

}  // namespace

int gpu::cuda_major() { return CUDART_VERSION / 1000; }

GpuCensus count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {count, ""};
  if (driver_version() == 0) return {0, "no NVIDIA driver is installed"};
  if (status == cudaErrorInsufficientDriver) {
    return {0, fmt::format("the driver serves CUDA up to {}, and this build has {}; update the driver, or "
                           "build with an older toolkit",
                           version_text(driver_version()), version_text(CUDART_VERSION))};
  }
  if (status != cudaSuccess && status != cudaErrorNoDevice) return {0, cudaGetErrorString(status)};
  return {0, std::getenv("CUDA_VISIBLE_DEVICES") != nullptr ? "CUDA_VISIBLE_DEVICES names no device"
                                                            : "CUDA sees no device"};
}

Gpu describe_gpu(int index) {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, index), "describing the device");
  Gpu gpu{index,
          (10 * properties.major) + properties.minor,
          properties.name,
          version_text(CUDART_VERSION),
          version_text(driver_version()),
          properties.multiProcessorCount};
  // The runtime gives only the ratio of the two rates. A multiprocessor has 64 lanes for f32 in sm_60, in
  // Volta and Turing, and in sm_80, and 128 in the others. The clock is in kHz.
  const bool narrow = gpu.architecture == 60 || (gpu.architecture >= 70 && gpu.architecture <= 80);
  gpu.f64_rate = (narrow ? 64e3 : 128e3) * gpu.multiprocessors * attribute_of(index, cudaDevAttrClockRate) /
                 attribute_of(index, cudaDevAttrSingleToDoublePrecisionPerfRatio);
  gpu.memory = properties.totalGlobalMem;
  gpu.unusable = why_unusable(gpu);
  return gpu;
}

}  // namespace ulplab
