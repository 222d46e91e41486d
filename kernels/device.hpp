// Where subjects run.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ulplab {

struct Gpu {
  int index = 0;
  int architecture = 0;  // 90 for sm_90.
  std::string name;
  std::string runtime;  // CUDA versions, such as "13.0".
  std::string driver;
};

struct Device {
  std::optional<Gpu> gpu;  // Nothing: the host.

  [[nodiscard]] std::string name() const;
};

// "auto", "cpu", "gpu" or "gpu:N".
Device select_device(std::string_view request);

struct GpuCensus {
  int count = 0;
  std::string why_none;
};

GpuCensus count_gpus();
Gpu describe_gpu(int index);

// Makes the GPU current in this thread. The first call creates its context, which takes a while.
void start_gpu(const Gpu& gpu);

}  // namespace ulplab
