#include "kernels/gpu/runtime.hpp"

#include <algorithm>

#include "kernels/device.hpp"
#include "lab/failure.hpp"

namespace ulplab {
namespace {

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

}  // namespace ulplab
