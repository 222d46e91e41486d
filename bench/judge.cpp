#include <cmath>
#include <filesystem>

#include "bench/bench.hpp"
#include "lab/files.hpp"
#include "lab/generate.hpp"
#include "lab/names.hpp"
#include "lab/npy_bytes.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"
#include "lab/text.hpp"

namespace ulplab::bench {
namespace {

std::string saved(const Scratch& folder, const char* name, const Array& array, size_t rows) {
  return folder.write(name, npy_bytes(array, rows, array.size() / rows));
}

Array normal_values(Format format, size_t count) {
  return generate(choose_from("generator", "normal", generators), format, count, 1);
}

// Of each row, with sums in f64. The faulty one leaves the last element out of them.
Array normalised_rows(const Array& x, size_t rows, bool softmax, bool faulty) {
  Array y(f32, x.size());
  const size_t n = x.size() / rows;
  parallel_for(rows, 1, [&](size_t row) {
    const std::span<const float> from = x.values<float>().subspan(row * n, n);
    const auto mean = [&](const auto& term) {
      double total = 0;
      for (const double value : from.first(n - (faulty ? 1 : 0))) total += term(value);
      return total / static_cast<double>(n);
    };
    const double centre = mean([](double value) { return value; });
    const auto above = [&](double value) { return softmax ? std::exp(value) : value - centre; };
    const double below =
        softmax ? mean(above) * static_cast<double>(n)
                : std::sqrt(mean([&](double value) { return above(value) * above(value); }) + 1e-5);
    for (size_t i = 0; i < n; ++i)
      y.values<float>()[(row * n) + i] = static_cast<float>(above(from[i]) / below);
  });
  return y;
}

Measurements judged_rows(const char* device, const char* where, double target) {
  const Scratch files;
  const Array x = normal_values(f32, 10'000'000);
  Measurements found;
  for (const std::string op : {"softmax", "layernorm"}) {
    for (const auto& [rows, faulty] : {std::pair<size_t, bool>(2500, false), {2500, true}, {1, false}}) {
      const std::string input = saved(files, "x.npy", x, rows);
      const std::string output =
          saved(files, "y.npy", normalised_rows(x, rows, op == "softmax", faulty), rows);
      std::vector<double> seconds(3);
      for (double& time : seconds)
        time = run_ulplab({"judge", op, input, "--got", output, "--device", device}).seconds;
      found.push_back({.name = fmt::format("{}, 10^7 elements in {}, {}{}", op, counted(rows, "row"),
                                           faulty ? "with a fault" : "right", where),
                       .value = median(seconds),
                       .target = target});
    }
  }
  return found;
}

}  // namespace

Measurements judge_on_gpu(const Settings& /*settings*/) { return judged_rows("gpu", "", 2); }

Measurements judge_on_cpu(const Settings& /*settings*/) {
  setenv("OMP_NUM_THREADS", "2", 1);
  Measurements found = judged_rows("cpu", ", on two threads", 10);
  const Scratch files;
  std::string got;
  std::string want;
  {
    const Array truth = normal_values(f64, 100'000'000);
    const Array result = truth.in(f32);
    for (float& value : result.values<float>()) value = value * 3 / 3;
    got = saved(files, "got.npy", result, 10'000);
    want = saved(files, "want.npy", truth, 10'000);
  }
  // A child starts with its parent's peak of memory, unless that is cleared.
  write_file("/proc/self/clear_refs", "5");
  const Cost cost = run_ulplab({"compare", got, want, "--rtol", "1e-6"});
  const auto bytes = static_cast<double>(std::filesystem::file_size(got) + std::filesystem::file_size(want));
  found.push_back(
      {.name = "compare, 10^8 f32 against f64, on two threads", .value = cost.seconds, .target = 5});
  found.push_back({"its peak memory", cost.peak_bytes / 1e6, "MB", "the two files", bytes / 1e6, 0.25});
  return found;
}

}  // namespace ulplab::bench
