#include "kernels/device/gpu_runtime.hpp"

#include <algorithm>

#include "kernels/device/device.hpp"
#include "lab/failure.hpp"
#include "lab/stopwatch.hpp"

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
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw MachineError("CUDA failed while {}: {}", step, cudaGetErrorString(status));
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

double gpu::steady_seconds(const std::function<void()>& prepare, const std::function<void()>& enqueue) {
  const auto run = [&] {
    prepare();
    return device_seconds(enqueue);
  };
  // Loading is nothing beside so long a run.
  if (const double first = run(); first > 5) return first;
  std::vector<double> times{run()};
  while (times.size() < 5 && times.back() < 0.05) times.push_back(run());
  return median(times);
}

void start_gpu(const Gpu& gpu) { gpu::check(cudaSetDevice(gpu.index), "starting the device"); }

void wait_for_stream(void* stream) {
  gpu::check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "waiting for the caller's stream");
}

void copy_from_gpu(int index, const std::byte* from, std::span<std::byte> to) {
  start_gpu({index});
  gpu::fetch(from, to);
}

}  // namespace ulplab
