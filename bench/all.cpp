#include <cstdlib>
#include <filesystem>

#include <unistd.h>

#include "bench/bench.hpp"
#include "lab/failure.hpp"

namespace ulplab::bench {

Measurements all_whole(const Settings& settings) {
  const bool gpu = settings.device.gpu.has_value();
  if (!gpu) setenv("OMP_NUM_THREADS", "2", 1);
  const std::string folder =
      std::filesystem::temp_directory_path() / fmt::format("ulplab-bench-{}", getpid());
  const Cost cost = run_ulplab({"all", "--out", folder, "--device", gpu ? "gpu" : "cpu"});
  std::filesystem::remove_all(folder);
  return {{.name = gpu ? "ulplab all" : "ulplab all, on two threads",
           .value = cost.seconds,
           .target = gpu ? 180 : 120}};
}

}  // namespace ulplab::bench
