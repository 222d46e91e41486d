#include <bit>
#include <filesystem>
#include <fstream>

#include <omp.h>
#include <unistd.h>

#include "bench/bench.hpp"
#include "experiments/sum/choices.hpp"
#include "kernels/sum/reducer.hpp"
#include "lab/failure.hpp"
#include "lab/generate.hpp"
#include "lab/names.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::bench {
namespace {

// Narrow: normal data. Wide: every finite bit pattern is as likely as any other.
Array sum_data(Format format, size_t n, bool wide) {
  if (!wide) return generate(choose_from("generator", "normal", generators), format, n, 1);
  Array values(format, n);
  parallel_chunks(n, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const u64 bits = random_bits(1, i);
      values.set(i, with_sign((bits & 1) != 0, decode(format, (bits >> 1) % (format.max_code() + 1))));
    }
  });
  return values;
}

// The algorithm and its peer take turns, so that both meet the same clocks.
std::pair<double, double> race(sum::Reducer& reducer, const std::string& name, const std::string& peer) {
  const auto both = sum::chosen_algorithms(sum::Operation::sum, {name, peer});
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < 14; ++round)
    times[round % 2].push_back(reducer.run(both[round % 2], true).seconds);
  return {median(times[0]), median(times[1])};
}

std::string sum_title(std::string_view name, Format format, const char* size, bool wide) {
  return fmt::format("{}, {}, {} values, {} exponents", name, name_of(format), size,
                     wide ? "wide" : "narrow");
}

}  // namespace

Measurements sum_on_gpu(const Settings& settings) {
  Measurements all;
  for (const Format format : {f32, f64}) {
    for (const bool wide : {false, true}) {
      const Array x = sum_data(format, 1 << 28, wide);
      const auto reducer = sum::gpu_reducer(x, nullptr, settings.device.gpu.value_or(Gpu{}));
      for (const std::string name : {"tree", "kahan-parallel", "exact"}) {
        const auto [own, peer] = race(*reducer, name, "cub");
        all.push_back({sum_title(name, format, "2^28", wide), own, "s", "cub::DeviceReduce::Sum", peer});
        if (format == f32 || name == "exact") all.back().target = format == f32 ? 1.1 : 1.3;
      }
    }
  }
  return all;
}

Measurements sum_on_cpu(const Settings& /*settings*/) {
  constexpr size_t n = 100'000'000;
  Measurements all;
  // A child's peak memory starts at its parent's, so this comes before anything large is allocated here.
  const std::string file =
      std::filesystem::temp_directory_path() / fmt::format("ulplab-bench-{}.bin", getpid());
  {
    std::ofstream out(file, std::ios::binary);
    for (u64 part = 0; part < 100; ++part) {
      const Array x = generate(choose_from("generator", "normal", generators), f32, n / 100, part);
      out.write(reinterpret_cast<const char*>(x.bytes().data()), std::ssize(x.bytes()));
    }
  }
  const Cost cost = run_ulplab({"sum", file + "@f32", "--device", "cpu"});
  std::filesystem::remove(file);
  all.push_back({"peak memory of every algorithm on a file of 10^8 f32 values", cost.peak_bytes, "bytes",
                 "the values", 4.0 * n, 3});

  const int threads = omp_get_max_threads();
  for (const Format format : {f32, f64}) {
    for (const bool wide : {false, true}) {
      const Array x = sum_data(format, n, wide);
      omp_set_num_threads(1);
      const auto [own, peer] = race(*sum::host_reducer(x, nullptr), "exact", "sequential");
      omp_set_num_threads(threads);
      all.push_back(
          {sum_title("exact on one core", format, "10^8", wide), own, "s", "a plain loop", peer, 2});
    }
  }
  return all;
}

}  // namespace ulplab::bench
