#include "kernels/gpu/runtime.hpp"

#include <algorithm>

#include "kernels/device.hpp"
#include "lab/failure.hpp"

namespace ulplab {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event make_event() {
  cudaEvent_t event = nullptr;
  gpu::check(cudaEventCreate(&event), "creating an event");
  return {event, cudaEventDestroy};
}

}  // namespace

void gpu::check(cudaError_t status, const char* step) {
  if (status != cudaSuccess) throw MachineError("CUDA failed while {}: {}", step, cudaGetErrorString(status));
}

void* gpu::allocate(size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, std::max<size_t>(bytes, 1)), fmt::format("allocating {} bytes", bytes).c_str());
  return data;
}

double gpu::device_seconds(const std::function<void()>& enqueue) {
  const Event start = make_event();
  const Event stop = make_event();
  check(cudaEventRecord(start.get()), "starting a timer");
  enqueue();
  check(cudaEventRecord(stop.get()), "stopping a timer");
  check(cudaEventSynchronize(stop.get()), "running a kernel");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading a timer");
  return milliseconds * 1e-3;
}

void start_gpu(const Gpu& gpu) { gpu::check(cudaSetDevice(gpu.index), "starting the device"); }

GpuCensus count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return {count, "CUDA sees no device"};
  int driver = 0;
  gpu::check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  return {0, driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(status)};
}

Gpu describe_gpu(int index) {
  cudaDeviceProp properties{};
  int runtime = 0;
  int driver = 0;
  gpu::check(cudaGetDeviceProperties(&properties, index), "describing the device");
  gpu::check(cudaRuntimeGetVersion(&runtime), "asking for the runtime's version");
  gpu::check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  return {index, (10 * properties.major) + properties.minor, properties.name, version_text(runtime),
          version_text(driver)};
}

}  // namespace ulplab
