#include "bench/bench.hpp"
#include "experiments/compare/compare.hpp"
#include "kernels/device/gpu_runtime.hpp"
#include "lab/generate.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::bench {

// The result is a step off in most elements, so the clusters have the most to search.
Measurements compare_on_gpu(const Settings& settings) {
  const Extents shape{10'000, 10'000};
  const Array want = generate(choose_from("generator", "normal", generators), f32, count_of(shape), 1);
  const Array got = want.in(f32);
  for (float& value : got.values<float>()) value = value * 3 / 7 * 7 / 3 * 1.0000001F;
  const Gpu card = settings.device.gpu.value_or(Gpu{});
  start_gpu(card);
  const gpu::Buffer<float> got_there(got.values<float>());
  const gpu::Buffer<float> want_there(want.values<float>());
  const auto seconds = [&](const float* a, const float* b, std::optional<int> gpu, size_t runs) {
    std::vector<double> times(runs + 1);
    for (double& time : times) {
      const Stopwatch watch;
      as_json(compare::run({{{a, f32, shape, {}, gpu}}}, {{{b, f32, shape, {}, gpu}}},
                           {.tolerance = Tolerance{1e-6, 0}}, settings));
      time = watch.seconds();
    }
    return median({times.begin() + 1, times.end()});
  };
  return {{.name = "compare, 10^8 f32 values that are on the GPU, warm",
           .value = seconds(got_there.data(), want_there.data(), card.index, 9),
           .target = 0.02},
          {.name = "the same on the host's cores",
           .value = seconds(got.values<float>().data(), want.values<float>().data(), std::nullopt, 1)}};
}

}  // namespace ulplab::bench
