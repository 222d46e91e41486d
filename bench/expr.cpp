// Users' expressions, from a cold start with an empty cache.
#include <cstdlib>

#include "bench/bench.hpp"
#include "lab/failure.hpp"
#include "lab/files.hpp"

namespace ulplab::bench {
namespace {

constexpr auto gelu = "0.5f*x*(1+erff(x*0.70710678f))";

struct Activation {
  const char* name;
  const char* code;
  const char* truth;
  double target;
};

constexpr auto activations =
    std::to_array<Activation>({{"sigmoid", "1/(1+expf(-x))", "1/(1+exp(-x))", 3},
                               {"softplus", "logf(1+expf(x))", "max(x,0)+log1p(exp(-abs(x)))", 3},
                               {"SiLU", "x/(1+expf(-x))", "x/(1+exp(-x))", 15},
                               {"GELU", gelu, "x/2*erfc(-x/sqrt(2))", 15},
                               {"GELU by tanh", "0.5f*x*(1+tanhf(0.79788456f*(x+0.044715f*x*x*x)))",
                                "x/(1+exp(-2*sqrt(2/pi)*(x+0.044715*x*x*x)))", 15},
                               {"GELU without --ref", gelu, nullptr, 60}});

double sweep_seconds(const Activation& activation, const Scratch& cache, const Settings& settings) {
  setenv("ULPLAB_CACHE", cache.path("").c_str(), 1);
  std::vector<std::string> words{"math",
                                 "--expr",
                                 activation.code,
                                 "--device",
                                 settings.device.gpu ? "gpu" : "cpu",
                                 "--json",
                                 cache.path("record")};
  if (activation.truth != nullptr) words.insert(words.end(), {"--ref", activation.truth});
  const double seconds = run_ulplab(words).seconds;
  if (Json::parse(cache.read("record"))["rows"][0]["undecided"] != 0)
    throw MachineError("{} left inputs undecided", activation.name);
  return seconds;
}

}  // namespace

Measurements expr_on_gpu(const Settings& settings) {
  Measurements found;
  for (const Activation& activation : activations) {
    found.push_back({.name = std::string(activation.name) + ", all 2^32 inputs",
                     .value = sweep_seconds(activation, Scratch(), settings),
                     .target = activation.target});
  }
  found.push_back({"the same", found.back().value, "s", "the catalogue's erff",
                   run_ulplab({"math", "erff", "--device", "gpu"}).seconds});
  const Scratch cache;
  sweep_seconds(activations[0], cache, settings);
  found.push_back({"sigmoid again, from the cache", sweep_seconds(activations[0], cache, settings), "s",
                   "with an empty cache", found[0].value});
  return found;
}

Measurements expr_on_cpu(const Settings& settings) {
  return {{"GELU without --ref, 2^22 samples", sweep_seconds(activations.back(), Scratch(), settings)}};
}

}  // namespace ulplab::bench
