// The longest launch of each command, libraries' kernels included, as CUPTI times it on the device.
#include "bench/bench.hpp"
#include "lab/failure.hpp"

#if __has_include(<cupti.h>)
#include <cstdlib>
#include <mutex>

#include <cupti.h>
#include <cxxabi.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/run.hpp"
#include "kernels/device/gpu_library.hpp"
#include "lab/files.hpp"
#include "lab/npy_bytes.hpp"
#include "lab/random.hpp"
#include "lab/text.hpp"

namespace ulplab::bench {
namespace {

const gpu::DynamicLibrary& cupti() {
  static const gpu::DynamicLibrary loaded("cupti", CUDART_VERSION / 1000);
  return loaded;
}

#define CUPTI(function, ...) cupti().call<decltype(function)>(#function, __VA_ARGS__)

// CUPTI's callbacks have no argument for it.
struct Longest {
  std::mutex guard;
  double seconds = 0;
  std::string kernel;
};
Longest& longest() {
  static Longest found;
  return found;
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 22;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  const std::scoped_lock lock(longest().guard);
  CUpti_Activity* record = nullptr;
  while (cupti().attempt<decltype(cuptiActivityGetNextRecord)>("cuptiActivityGetNextRecord", buffer, used,
                                                               &record) == 0) {
    // Later versions of the record only add fields at its end.
    const auto* const launch = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (const double seconds = static_cast<double>(launch->end - launch->start) * 1e-9;
        seconds > longest().seconds) {
      longest().seconds = seconds;
      longest().kernel = launch->name;
    }
  }
  std::free(buffer);
}

// Without its scope, its template's arguments and its parameters.
std::string plain_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string name = full ? full.get() : mangled;
  constexpr std::string_view general = "step_kernel<";  // Its step says more.
  if (const size_t at = name.find(general); at != std::string::npos) name.erase(0, at + general.size());
  name.resize(std::min(name.size(), name.find_first_of("<>")));
  return name.substr(name.find_last_of(": ") + 1, 40);
}

std::string random_matrix(const Scratch& scratch, u64 rows, u64 columns) {
  Array values(f32, rows * columns);
  for (size_t i = 0; i < values.size(); ++i) values.set(i, round_to(f32, random_fraction(rows, i)).value);
  return scratch.write(fmt::format("{}x{}.npy", rows, columns), npy_bytes(values, rows, columns));
}

}  // namespace

Measurements launches_on_gpu(const Settings& /*settings*/) {
  const Scratch scratch;
  const auto judged = [&](const char* operation, u64 rows, u64 columns, int inputs) {
    // An input stands in for the output, which so fails, and every replay is tried.
    const std::string file = random_matrix(scratch, rows, columns);
    return std::pair(
        fmt::format("judge {}, {} by {}", operation, rows, columns),
        fmt::format("judge {} {} --got {}", operation, fmt::join(std::vector(inputs, file), " "), file));
  };
  std::vector commands{judged("softmax", 2500, 4000, 1), judged("softmax", 1, 1'000'000, 1),
                       judged("scan --axis 1", 100, 100'000, 1), judged("matmul", 2048, 2048, 2),
                       judged("attention", 1024, 1024, 3)};
  for (const char* command :
       {"math sinf j0f lgammaf erfcinvf normcdfinvf powf j0 tgamma",
        "math --expr 0.5f*x*(1+tanhf(0.8f*(x+0.04f*x*x*x)))", "ieee", "sum --gen normal --n 2^22",
        "sum --gen normal --n 2^22 --format f64", "sum --gen normal --n 2^18 --format bf16",
        "sum --gen normal --n 2^25 --op dot --format f64",
        "sum --gen normal --n 2^22 --op variance --format f64", "sum --gen normal --n 2^22 --op scan",
        "matmul --gen normal --m 4096 --n 4096 --k 4096",
        "matmul --gen normal --m 4400 --n 4400 --k 4096 --format f64 --mode fma,split-k,cublas-f64",
        "matmul --gen normal --m 1 --n 1 --k 2^22 --mode fma,h100-tf32,mma-tf32,cublas-f64",
        "lu --gen random --n 4096 --format f64 --refine 1"})
    commands.emplace_back(command, command);

  CUPTI(cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
  CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  Measurements all;
  for (const auto& [name, command] : commands) {
    const auto words = split(command, ' ');
    std::vector<std::string> arguments(words.begin(), words.end());
    arguments.insert(arguments.end(), {"--device", "gpu", "--json", "/dev/null"});
    const int shown = dup(STDOUT_FILENO);
    const int hidden = open("/dev/null", O_WRONLY);
    dup2(hidden, STDOUT_FILENO);
    const int status = cli::run(arguments);
    dup2(shown, STDOUT_FILENO);
    close(shown);
    close(hidden);
    CUPTI(cuptiActivityFlushAll, 1);
    const std::scoped_lock lock(longest().guard);
    if (status > 1 || longest().seconds == 0) throw MachineError("no launch of '{}' was timed", name);
    all.push_back({.name = fmt::format("`{}`: {}", name, plain_name(longest().kernel)),
                   .value = std::exchange(longest().seconds, 0),
                   .target = 0.5 / 64});
  }
  return all;
}

}  // namespace ulplab::bench
#else
ulplab::bench::Measurements ulplab::bench::launches_on_gpu(const Settings& /*settings*/) {
  throw MachineError("this build's CUDA toolkit has no CUPTI");
}
#endif
