#include "kernels/device/gpu_runtime.hpp"

#include <algorithm>
#include <mutex>

#include "kernels/device/device.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"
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

// The driver copies to pageable memory on one core. So a large copy goes through the halves of a pinned
// buffer, and all cores empty one while the GPU fills the other.
void copy_from_gpu(int index, const std::byte* from, std::span<std::byte> to) {
  constexpr size_t half = size_t{1} << 23;
  start_gpu({index});
  if (to.size() < half) {
    gpu::fetch(from, to);
    return;
  }
  static std::mutex in_use;
  static void* pinned = nullptr;
  const std::scoped_lock lock(in_use);
  if (pinned == nullptr)
    gpu::check(cudaHostAlloc(&pinned, 2 * half, cudaHostAllocPortable), "pinning memory");
  const auto stage = [&](size_t first) { return static_cast<std::byte*>(pinned) + (first % (2 * half)); };
  const auto size_at = [&](size_t first) { return std::min(half, to.size() - first); };
  gpu::fetch(from, std::span(stage(0), half));
  for (size_t first = 0; first < to.size(); first += half) {
    const char* const step = "reading a kernel's results";
    if (const size_t next = first + half; next < to.size())
      gpu::check(cudaMemcpyAsync(stage(next), from + next, size_at(next), cudaMemcpyDeviceToHost), step);
    // No exception may leave while the GPU is writing.
#pragma omp parallel for schedule(dynamic)
    for (size_t k = 0; k < size_at(first); k += chunk_size)
      std::copy_n(stage(first) + k, std::min(chunk_size, size_at(first) - k), &to[first + k]);
    gpu::check(cudaStreamSynchronize(nullptr), step);
  }
}

}  // namespace ulplab
