#include "kernels/device.hpp"

#include <fstream>

#include "lab/failure.hpp"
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

Device select_device(std::string_view request) {
  if (request == "cpu") return {};
  if (request != "auto" && request != "gpu" && !request.starts_with("gpu:")) {
    throw InputError("unknown device {}; the choices are auto, cpu, gpu and gpu:N", in_quotes(request));
  }
  const u64 index =
      request.starts_with("gpu:") ? parse_count("the N of --device gpu:N", request.substr(4)) : 0;
  const GpuCensus census = count_gpus();
  if (census.count == 0 && request == "auto") return {};
  if (census.count == 0) throw MachineError("there is no GPU to run on: {}", census.why_none);
  if (index >= static_cast<u64>(census.count)) {
    throw MachineError("there is no gpu:{}; the last is gpu:{}", index, census.count - 1);
  }
  return {describe_gpu(static_cast<int>(index))};
}

}  // namespace ulplab
