// sinf and __sinf on an emulated H100, each time with nothing compiled yet.
#include <cstdlib>
#include <filesystem>

#include <unistd.h>

#include "bench/bench.hpp"
#include "lab/failure.hpp"
#include "lab/record_file.hpp"

namespace ulplab::bench {

Measurements emulation_on_cpu(const Settings& /*settings*/) {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("ulplab-bench-{}", getpid());
  setenv("ULPLAB_CACHE", folder.c_str(), 1);
  const std::string path = folder / "record.json";
  const auto seconds = [&](std::vector<std::string> words) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    words.insert(words.begin(), {"math", "sinf"});
    words.insert(words.end(), {"--json", path});
    return run_ulplab(words).seconds;
  };
  Measurements found{{"the host's sinf, its default sample", seconds({"--device", "cpu"})},
                     {.name = "sinf and __sinf, their default sample",
                      .value = seconds({"__sinf", "--device", emulated_h100}),
                      .target = 5},
                     {.name = "sinf and __sinf, all 2^32 inputs",
                      .value = seconds({"__sinf", "--device", emulated_h100, "--exhaustive"}),
                      .target = 600}};
  const Json record = read_record(path).record;
  for (const Json& row : record["rows"])
    found.push_back(
        {fmt::format("misrounded by {}", row.value("subject", "")), row["misrounded"], "results"});
  std::filesystem::remove_all(folder);
  return found;
}

}  // namespace ulplab::bench
