// Where subjects run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "lab/tensor.hpp"

namespace ulplab {

struct Gpu {
  int index = 0;
  int architecture = 0;  // 90 for sm_90.
  std::string name;
  std::string runtime;  // CUDA versions, such as "13.0".
  std::string driver;
  int multiprocessors = 0;
  double f64_rate = 0;   // The peak, in FMAs a second, without tensor cores.
  size_t memory = 0;     // In bytes.
  std::string unusable;  // Why this build cannot run on it, if it cannot.
};

// 132 multiprocessors with 64 lanes for f64, at 1.98 GHz.
inline constexpr double h100_f64_rate = 132 * 64 * 1.98e9;

// Why a row that needs this architecture is skipped, if it is.
std::optional<std::string> lacks_architecture(const Gpu& gpu, int needed);

struct Device {
  std::optional<Gpu> gpu;  // Nothing: the host.
  std::string gpu_unused;  // Why "auto" chose the host on a machine that has a GPU.
  bool emulated = false;   // The host runs CUDA's code, and gives an H100's bits.

  [[nodiscard]] bool runs_cuda() const { return gpu || emulated; }
  [[nodiscard]] std::string name() const;
};

inline constexpr auto emulated_h100 = "emulate:h100";

// "auto", "cpu", "gpu", "gpu:N" or that.
Device select_device(std::string_view request);

// Gives the path of one of NVIDIA's libraries, such as "nvrtc", or nothing. A program that knows of more
// places than the loader does, as Python knows of its packages, may set one. Any thread may call it.
using LibraryFinder = std::optional<std::string> (*)(const char* name);
LibraryFinder& library_finder();

struct GpuCensus {
  int count = 0;
  std::string why_none;
};

// Whether the system shows an NVIDIA GPU, whatever CUDA says. /dev, /sys and /usr are looked for under
// `root`.
bool has_nvidia_gpu(const std::filesystem::path& root = "/");

GpuCensus count_gpus();
Gpu describe_gpu(int index);

// Makes the GPU current in this thread. The first call creates its context, which takes a while.
void start_gpu(const Gpu& gpu);

// For a cudaStream_t.
void wait_for_stream(void* stream);

void copy_from_gpu(int index, const std::byte* from, std::span<std::byte> to);

// The tensor itself if it is on the host, and otherwise a copy there.
Tensor on_host(const Tensor& tensor);

// One element, in C order, wherever the tensor is.
double element_of(const Tensor& tensor, u64 index);

}  // namespace ulplab
