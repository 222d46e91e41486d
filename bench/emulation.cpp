// sinf and __sinf on an emulated H100, each time with nothing compiled yet.
#include <cstdlib>

#include "bench/bench.hpp"
#include "lab/files.hpp"
#include "lab/record_file.hpp"

namespace ulplab::bench {

Measurements emulation_on_cpu(const Settings& /*settings*/) {
  Json record;  // Of the last run.
  const auto seconds = [&](std::vector<std::string> words) {
    const Scratch cache;
    setenv("ULPLAB_CACHE", cache.path("").c_str(), 1);
    words.insert(words.begin(), {"math", "sinf"});
    words.insert(words.end(), {"--json", cache.path("record")});
    const double taken = run_ulplab(words).seconds;
    record = read_record(cache.path("record")).record;
    return taken;
  };
  Measurements found{{"the host's sinf, its default sample", seconds({"--device", "cpu"})},
                     {.name = "sinf and __sinf, their default sample",
                      .value = seconds({"__sinf", "--device", emulated_h100}),
                      .target = 5},
                     {.name = "sinf and __sinf, all 2^32 inputs",
                      .value = seconds({"__sinf", "--device", emulated_h100, "--exhaustive"}),
                      .target = 600}};
  for (const Json& row : record["rows"])
    found.push_back(
        {fmt::format("misrounded by {}", row.value("subject", "")), row["misrounded"], "results"});
  return found;
}

}  // namespace ulplab::bench
