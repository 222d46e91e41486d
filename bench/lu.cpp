#include <cstdlib>

#include "bench/bench.hpp"
#include "experiments/lu/generate.hpp"
#include "experiments/lu/system.hpp"
#include "kernels/lu/solver.hpp"
#include "lab/names.hpp"
#include "lab/stopwatch.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab::bench {

Measurements lu_on_gpu(const Settings& settings) {
  constexpr size_t n = 4096;
  Measurements all;
  for (const Format format : {f32, f64}) {
    const lu::System system =
        lu::complete_system(lu::generate(lu::matrix_generators[0], {format, n, 1}), n, {}, std::nullopt);
    const auto seconds = [&](lu::Strategy strategy) {
      return lu::gpu_solve({&system.a, &system.b, strategy}, settings.device.gpu.value_or(Gpu{}))
          .factor_seconds;
    };
    for (const lu::Strategy& strategy : lu::strategies) {
      if (strategy.library) continue;
      const bool pivots = strategy.pivoting != lu::Pivoting::none;
      all.push_back(
          {fmt::format("{}, factorization, {}, order 4096", strategy.name, name_of(format)),
           seconds(strategy), "s", pivots ? "cuSOLVER getrf" : "cuSOLVER getrf, unpivoted",
           seconds({.pivoting = pivots ? lu::Pivoting::partial : lu::Pivoting::none, .library = true})});
      if (format == f64 && strategy.name == "partial") all.back().target = 1;
      if (format != f32) continue;
      if (strategy.name == "none" || strategy.name == "partial") all.back().target = 2;
      if (strategy.name == "tournament") all.back().target = 1.5;
    }
    const Stopwatch watch;
    const reference::Solution truth(system.a, system.b, 1);
    all.push_back({fmt::format("the true solution, {}, order 4096", name_of(format)), watch.seconds()});
    all.back().target = 1.5;
  }
  return all;
}

Measurements lu_on_cpu(const Settings& /*settings*/) {
  setenv("OMP_NUM_THREADS", "2", 1);
  const Cost cost = run_ulplab({"lu", "--gen", "random", "--n", "1000", "--device", "cpu"});
  return {
      {.name = "every strategy and the truth, order 1000, two threads", .value = cost.seconds, .target = 15}};
}

}  // namespace ulplab::bench
