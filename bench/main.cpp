// ulplab-bench NAME: runs one benchmark and prints its record.
#include <array>
#include <cstdio>
#include <filesystem>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.hpp"
#include "cli/record_text.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::bench {

Cost run_ulplab(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   std::filesystem::canonical("/proc/self/exe").replace_filename("ulplab"));
  arguments.insert(arguments.end(), {"--json", "/dev/null"});
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", 1, 0);
  const Stopwatch watch;
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  // Exit status 1 is a finding, and the run was whole.
  if (posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ) != 0 ||
      wait4(child, &status, 0, &usage) != child || !WIFEXITED(status) || WEXITSTATUS(status) > 1) {
    throw MachineError("ulplab {} failed", arguments[1]);
  }
  posix_spawn_file_actions_destroy(&actions);
  return {watch.seconds(), 1024 * static_cast<double>(usage.ru_maxrss)};
}

namespace {

struct Benchmark {
  const char* name;
  const char* device;
  Measurements (*run)(const Settings&);
};

constexpr std::array benchmarks{
    Benchmark{"math-gpu", "gpu", math_on_gpu}, Benchmark{"math-cpu", "cpu", math_on_cpu},
    Benchmark{"ieee-gpu", "gpu", ieee_whole},  Benchmark{"ieee-cpu", "cpu", ieee_whole},
    Benchmark{"sum-gpu", "gpu", sum_on_gpu},   Benchmark{"sum-cpu", "cpu", sum_on_cpu},
    Benchmark{"lu-gpu", "gpu", lu_on_gpu},     Benchmark{"lu-cpu", "cpu", lu_on_cpu}};

std::string record_of(const Benchmark& benchmark) {
  const Settings settings{select_device(benchmark.device)};
  Json rows = Json::array();
  for (const Measurement& m : benchmark.run(settings)) {
    const double judged = m.peer ? m.value / m.peer_value : m.value;
    rows.push_back({{"name", m.name}, {"value", m.value}, {"unit", m.unit}});
    if (m.peer) rows.back().update({{"peer", *m.peer}, {"peer_value", m.peer_value}, {"ratio", judged}});
    if (m.target) rows.back().update({{"target", *m.target}, {"met", judged <= *m.target}});
  }
  return cli::json_text(
      {{"benchmark", benchmark.name}, {"environment", new_record("", settings).environment}, {"rows", rows}});
}

}  // namespace
}  // namespace ulplab::bench

int main(int argc, char** argv) {
  using namespace ulplab;
  try {
    std::fputs(
        bench::record_of(choose_from("benchmark", argc == 2 ? argv[1] : "", bench::benchmarks)).c_str(),
        stdout);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ulplab-bench: %s\n", error.what());
    return 3;
  }
}
