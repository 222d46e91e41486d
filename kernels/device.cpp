#include "kernels/device.hpp"

#include <algorithm>
#include <fstream>

#include "lab/failure.hpp"
#include "lab/files.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab {

std::string Device::name() const {
  if (gpu) return gpu->name;
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) return fmt::format("CPU: {}", trimmed(split(line, ':').back()));
  }
  return "CPU";
}

std::optional<std::string> lacks_architecture(const Gpu& gpu, int needed) {
  if (gpu.architecture >= needed) return std::nullopt;
  return fmt::format("it needs sm_{} or later", needed);
}

bool has_nvidia_gpu(const std::filesystem::path& root) {
  std::error_code ignored;
  // The driver's device, or WSL's stand-in for it. Without a driver only the bus knows.
  if (exists(root / "dev/nvidiactl", ignored) || exists(root / "usr/lib/wsl/lib/libcuda.so.1", ignored))
    return true;
  return std::ranges::any_of(std::filesystem::directory_iterator(root / "sys/bus/pci/devices", ignored),
                             [](const std::filesystem::directory_entry& card) {
                               return file_bytes(card.path() / "vendor").starts_with("0x10de") &&
                                      file_bytes(card.path() / "class").starts_with("0x03");
                             });
}

Device select_device(std::string_view request) {
  if (request == "cpu") return {};
  if (request != "auto" && request != "gpu" && !request.starts_with("gpu:")) {
    throw InputError("unknown device {}; the choices are auto, cpu, gpu and gpu:N", in_quotes(request));
  }
  const u64 index =
      request.starts_with("gpu:") ? parse_count("the N of --device gpu:N", request.substr(4)) : 0;
  const GpuCensus census = count_gpus();
  if (census.count == 0 && request == "auto") return {.gpu_unused = has_nvidia_gpu() ? census.why_none : ""};
  if (census.count == 0) throw MachineError("there is no GPU to run on: {}", census.why_none);
  if (index >= static_cast<u64>(census.count)) {
    throw MachineError("there is no gpu:{}; the last is gpu:{}", index, census.count - 1);
  }
  const Gpu gpu = describe_gpu(static_cast<int>(index));
  if (gpu.unusable.empty()) return {gpu};
  if (request == "auto") return {.gpu_unused = gpu.unusable};
  throw MachineError("the GPU cannot be used: {}", gpu.unusable);
}

}  // namespace ulplab
