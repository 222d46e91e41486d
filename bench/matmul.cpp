#include "experiments/matmul/matmul.hpp"

#include "bench/bench.hpp"
#include "lab/failure.hpp"

namespace ulplab::bench {

// Each mode is judged on its own, so that it shares no screen with another.
Measurements matmul_on_gpu(const Settings& settings) {
  matmul::Options options{.generators = {"normal"}, .m = {4096}, .n = {4096}, .k = {4096}};
  const matmul::Problem problem = matmul::first_problem(options, settings);
  start_gpu(settings.device.gpu.value_or(Gpu{}));
  Measurements found;
  std::map<std::string, double> products;
  for (const matmul::Mode& mode : matmul::chosen_modes({})) {
    options.modes = {std::string(mode.name)};
    const Row row = matmul::rows_for(problem, options, settings)[0];
    if (row.skipped) throw MachineError("{}: {}", mode.name, *row.skipped);
    found.push_back({.name = row.subject + ", 4096^3, run and judged",
                     .value = row.seconds,
                     .target = mode.result == f64 ? std::nullopt : std::optional(2.0)});
    products[row.subject] = row.details["product_seconds"];
  }
  found.push_back({"the fma kernel alone", products["fma"], "s", "cuBLAS in f32", products["cublas-f32"]});
  return found;
}

Measurements matmul_on_cpu(const Settings& /*settings*/) {
  setenv("OMP_NUM_THREADS", "2", 1);
  const Cost cost =
      run_ulplab({"matmul", "--gen", "normal", "--m", "512", "--n", "512", "--k", "512", "--device", "cpu"});
  return {{.name = "every mode at 512^3, on two threads", .value = cost.seconds, .target = 10}};
}

}  // namespace ulplab::bench
