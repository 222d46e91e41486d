#include "kernels/device/device.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <mutex>

#include "kernels/device/compiler.hpp"
#include "lab/failure.hpp"
#include "lab/files.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

// Asking CUDA takes longer than a small problem does.
Gpu described(int index) {
  static std::mutex guard;
  static std::map<int, Gpu> known;
  const std::scoped_lock lock(guard);
  if (!known.contains(index)) known.emplace(index, describe_gpu(index));
  return known[index];
}

}  // namespace

std::string Device::name() const {
  if (gpu) return gpu->name;
  static const std::string host = []() -> std::string {
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);) {
      if (line.starts_with("model name")) return fmt::format("CPU: {}", trimmed(split(line, ':').back()));
    }
    return "CPU";
  }();
  return emulated ? "emulated H100, on " + host : host;
}

LibraryFinder& library_finder() {
  static LibraryFinder finder = [](const char* /*name*/) { return std::optional<std::string>(); };
  return finder;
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
  if (request == emulated_h100) {
    if (const auto missing = gpu::compiler_missing())
      throw MachineError(
          "{} needs NVRTC ({}); run scripts/nvrtc, put its folder in LD_LIBRARY_PATH or, for Python, install "
          "ulplab[cu13]",
          emulated_h100, *missing);
    return {.emulated = true};
  }
  if (request != "auto" && request != "gpu" && !request.starts_with("gpu:")) {
    throw InputError("unknown device {}; the choices are auto, cpu, gpu, gpu:N and {}", in_quotes(request),
                     emulated_h100);
  }
  const u64 index = request.starts_with("gpu:") ? parse_count("the N of gpu:N", request.substr(4)) : 0;
  const GpuCensus census = count_gpus();
  if (census.count == 0 && request == "auto") return {.gpu_unused = has_nvidia_gpu() ? census.why_none : ""};
  if (census.count == 0) throw MachineError("there is no GPU to run on: {}", census.why_none);
  if (index >= static_cast<u64>(census.count)) {
    throw MachineError("there is no gpu:{}; the last is gpu:{}", index, census.count - 1);
  }
  const Gpu gpu = described(static_cast<int>(index));
  if (gpu.unusable.empty()) return {gpu};
  if (request == "auto") return {.gpu_unused = gpu.unusable};
  throw MachineError("the GPU cannot be used: {}", gpu.unusable);
}

Tensor on_host(const Tensor& tensor) {
  if (!tensor.gpu) return tensor;
  // The elements lie between these offsets, with whatever the strides pass over.
  i64 least = 0;
  i64 most = 0;
  for (const Axis axis : tensor.size() == 0 ? std::vector<Axis>() : tensor.axes())
    (axis.stride < 0 ? least : most) += axis.stride * static_cast<i64>(axis.extent - 1);
  const auto width = static_cast<i64>(element_bytes(tensor.format));
  const i64 bytes = tensor.size() == 0 ? 0 : (most - least + 1) * width;
  const auto copy = std::make_shared<Array>(f64, (bytes + 7) / 8);
  copy_from_gpu(*tensor.gpu, static_cast<const std::byte*>(tensor.data) + (least * width),
                copy->bytes().first(bytes));
  return {copy->bytes().data() - (least * width),
          tensor.format,
          tensor.shape,
          tensor.strides,
          std::nullopt,
          copy};
}

double element_of(const Tensor& tensor, u64 index) {
  const std::vector<Axis> axes = tensor.axes();
  const Tensor one{.data = Elements(tensor, axes).address(index), .format = tensor.format, .gpu = tensor.gpu};
  const Tensor here = on_host(one);
  return Elements(here, {})[0];
}

}  // namespace ulplab
