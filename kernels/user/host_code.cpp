#include "kernels/user/host_code.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <sys/mman.h>

#include "kernels/math/catalogue.hpp"
#include "kernels/math/host_subjects.hpp"
#include "kernels/math/spelling.hpp"
#include "kernels/user/library.hpp"
#include "kernels/user/toolchain.hpp"
#include "lab/files.hpp"
#include "lab/text.hpp"

namespace ulplab::user {
namespace {

// A call for each input keeps the loop scalar: vector versions of libm have other results.
constexpr auto loop_text = R"(
[[gnu::noipa]] static ulplab::u64 ulplab_call(ulplab::u64 x, ulplab::u64 y) { return ulplab_user::ulplab_subject(x, y); }
extern "C" ULPLAB_ENTRY void run_subject(const ulplab::u64* points, ulplab::u64* results, size_t count) {
  for (size_t i = 0; i < count; ++i) results[i] = ulplab_call(points[2 * i], points[2 * i + 1]);
}
)";

std::vector<std::string> compiler_words() {
  const char* const chosen = std::getenv("CXX");
  std::vector<std::string> words;
  for (const std::string_view word : split(chosen != nullptr ? chosen : "", ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words.empty() ? std::vector<std::string>{"c++"} : words;
}

// CUDA's functions that the host lacks are declared and not defined, so the loader names any that is reached.
std::string gpu_only_declarations() {
  std::string text =
      "extern \"C\" { void __trap(); void __sincosf(float, float*, float*) noexcept; }\n"
      "template <class T> T __hfma(T, T, T);\ntemplate <class T> T __hdiv(T, T);\n";
  for (const math::Function& function : math::catalogue()) {
    const int arguments = arity(function.meaning);
    if (function.name.find('.') != std::string::npos ||
        math::host_subject(function.name, function.format, arguments))
      continue;
    const bool narrow = function.format.bits() == 16;
    if (arguments == 2 && function.name.ends_with("_rn")) continue;  // The prelude has these.
    text += fmt::format(
        fmt::runtime(arguments == 1 ? "{0} {1} {2}({1}) noexcept;\n" : "{0} {1} {2}({1}, {1}) noexcept;\n"),
        narrow ? "" : "extern \"C\"", math::spelling(function.format).type, function.name);
  }
  return text;
}

Job job_of(const Code& code, const std::vector<std::string>& flags) {
  Job job{.compiler = compiler_words(),
          .options = {"-std=c++20", "-O2", "-fPIC", "-ffp-contract=off", "-fno-math-errno",
                      "-fvisibility=hidden", "-ffunction-sections", "-Wl,--gc-sections", "-w"},
          .output_option = "-shared",
          .file_name = "ulplab.cpp",
          .text = "#include \"kernels/user/host_prelude.hpp\"\n" + gpu_only_declarations() +
                  subject_text(code) + loop_text};
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma"))
    job.options.emplace_back("-mfma");  // Without it there is nothing to contract to.
#endif
  for (const auto& more : {code.preprocessor, flags})
    job.options.insert(job.options.end(), more.begin(), more.end());
  for (const char* name :
       {"cuda.h", "cuda_runtime.h", "cuda_fp16.h", "cuda_bf16.h", "device_launch_parameters.h"})
    job.headers.emplace_back(name, "");
  job.headers.emplace_back(code.option, code.expression + "\n");
  return job;
}

// From memory, since a folder for temporary files may forbid running them. The descriptor stays open, so that
// no other library gets its name.
Library load(const std::string& bytes) {
  const std::string path = fmt::format("/proc/self/fd/{}", memfd_create("subject", MFD_CLOEXEC));
  if (!write_file(path, bytes)) throw MachineError("cannot hold the compiled subject in memory");
  return {path, false};
}

// The function of CUDA's that the loader misses, plain or mangled, if it is one.
std::string gpu_function_in(std::string_view message) {
  std::string found;
  std::vector<std::string> names{"__trap", "__sincosf", "__hfma", "__hdiv"};
  for (const math::Function& function : math::catalogue()) names.push_back(function.name);
  for (const std::string& name : names) {
    const bool named = message.ends_with(": " + name) ||
                       message.find(fmt::format("_Z{}{}", name.size(), name)) != std::string::npos;
    if (named) found = name;
  }
  return found;
}

}  // namespace

std::string host_compiler() { return compiler_version(compiler_words()); }

std::string host_fingerprint(const Code& code, const std::vector<std::string>& flags) {
  return fingerprint(job_of(code, flags));
}

HostBuild build_on_host(const Code& code, const std::vector<std::string>& flags) {
  if (const auto cudas = std::ranges::find_if(flags, math::is_cuda_flag); cudas != flags.end())
    return fmt::format("{} is CUDA's option, which applies only on a GPU", *cudas);
  std::string bytes;
  try {
    bytes = compile(job_of(code, flags));
  } catch (const InputError& error) {
    if (!code.file) throw;
    throw InputError(
        "{}\nOn the CPU only part of CUDA is there: no launches, runtime calls, PTX or paired halves. Use a "
        "GPU, or put the function in a header of its own.",
        error.what());
  }
  try {
    const Library library = load(bytes);
    const auto run = reinterpret_cast<void (*)(const Point*, u64*, size_t)>(library.symbol("run_subject"));
    const auto trace = reinterpret_cast<void (*)(u64, u64, u64*)>(library.symbol("trace_subject"));
    return math::HostCode{[=](std::span<const Point> points, std::span<u64> results) {
                            library.guarded([&] { run(points.data(), results.data(), points.size()); });
                          },
                          library.flushes(),
                          [=, count = code.parts.size()](Point point) {
                            std::vector<u64> words(2 * count);
                            library.guarded([&] { trace(point.x, point.y, words.data()); });
                            return parts_of(words);
                          }};
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    if (const std::string name = gpu_function_in(message); !name.empty())
      return "it needs a GPU: the host has no " + name;
    throw InputError("the compiled code cannot be loaded{}", message.substr(message.find(':')));
  }
}

}  // namespace ulplab::user
