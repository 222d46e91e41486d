#include <cstdlib>

#include "bench/bench.hpp"

namespace ulplab::bench {

Measurements ieee_whole(const Settings& settings) {
  const bool gpu = settings.device.gpu.has_value();
  if (!gpu) setenv("OMP_NUM_THREADS", "2", 1);
  return {{.name = gpu ? "ulplab ieee from a cold start" : "ulplab ieee from a cold start, on two threads",
           .value = run_ulplab({"ieee", "--device", gpu ? "gpu" : "cpu"}).seconds,
           .target = 30}};
}

}  // namespace ulplab::bench
