#include "kernels/device/compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include <dlfcn.h>
#include <fmt/ranges.h>

#include "kernels/device/dynamic_library.hpp"
#include "kernels/device/room.hpp"
#include "kernels/embedded.hpp"
#include "kernels/user/cache.hpp"
#include "kernels/user/toolchain.hpp"
#include "lab/text.hpp"

namespace ulplab::gpu {
namespace {

const DynamicLibrary& nvrtc() {
  static const DynamicLibrary loaded("nvrtc", cuda_major());
  return loaded;
}

// A build without CUDA has no nvrtc.h, so the arguments must have the very types that it declares.
template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  nvrtc().call<int(Arguments...)>(name, arguments...);
}

// With its full version in its name.
std::filesystem::path nvrtc_library() {
  Dl_info library{};
  dladdr(nvrtc().symbol("nvrtcVersion"), &library);
  return std::filesystem::canonical(library.dli_fname);
}

std::pair<int, int> nvrtc_version() {
  std::pair<int, int> version;
  call("nvrtcVersion", &version.first, &version.second);
  return version;
}

void destroy(void** program) { nvrtc().attempt<int(void**)>("nvrtcDestroyProgram", program); }

// The headers that belong to the NVRTC in use lie beside its library, wherever the toolkit is installed. In
// NVIDIA's wheels for CUDA 12, each part has a folder of its own.
std::string toolkit_includes() {
  const std::filesystem::path part = nvrtc_library().parent_path().parent_path();
  return (part.filename() == "cuda_nvrtc" ? part.parent_path() / "cuda_runtime" : part) / "include";
}

std::optional<std::string> nvcc() {
  for (auto folder = nvrtc_library(); folder.has_relative_path(); folder = folder.parent_path()) {
    // It finds its headers from where it was called, and conda's is a link.
    if (std::filesystem::exists(folder / "bin/nvcc")) return canonical(folder / "bin/nvcc");
  }
  const char* const path = std::getenv("PATH");
  for (const std::filesystem::path folder : split(path != nullptr ? path : "", ':')) {
    if (std::error_code ignored; exists(folder / "nvcc", ignored)) return folder / "nvcc";
  }
  return std::nullopt;
}

std::string log_of(void* program) {
  size_t size = 0;
  call("nvrtcGetProgramLogSize", program, &size);
  std::vector<char> log(size + 1);
  call("nvrtcGetProgramLog", program, log.data());
  return std::string(trimmed(log.data()));
}

std::string target_of(const Source& source) {
  return fmt::format("{}_{}{}", source.product == Product::ptx ? "compute" : "sm", source.architecture,
                     source.specific ? "a" : "");
}

std::string by_nvrtc(const Source& source) {
  // NVRTC 13.0 lets -prec-div pass between compilations that overlap, so only those with the same flags may.
  static Room room;
  const Room::Visit visit(room, fmt::to_string(fmt::join(source.flags, "\n")));
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  void* program = nullptr;
  call("nvrtcCreateProgram", &program, source.text.c_str(), "ulplab.cu", static_cast<int>(names.size()),
       texts.data(), names.data());
  const std::unique_ptr<void*, decltype(&destroy)> owner(&program, destroy);

  const std::string architecture = "--gpu-architecture=" + target_of(source);
  const std::string includes = "--include-path=" + toolkit_includes();
  std::vector<const char*> options{"--std=c++20", architecture.c_str(), includes.c_str()};
  // NVRTC 13.0's own cache answers -ftz=true with the code that the same text gave without it. The cache
  // and this option both came with 12.9.
  if (nvrtc_version() >= std::pair(12, 9)) options.push_back("--no-cache");
  for (const std::string& flag : source.flags) options.push_back(flag.c_str());
  if (nvrtc().attempt<int(void*, int, const char**)>("nvrtcCompileProgram", program,
                                                     static_cast<int>(options.size()), options.data()) != 0) {
    if (source.origin == Origin::expression) user::refuse_code("NVRTC", log_of(program));
    if (source.origin == Origin::file)
      user::refuse_code("There is no nvcc, and NVRTC, which takes only device code,", log_of(program));
    if (!source.flags.empty() && source.origin != Origin::generated)
      throw InputError("NVRTC cannot compile with these `flags`: {}", log_of(program));
    throw MachineError("NVRTC could not compile a kernel: {}", log_of(program));
  }
  const bool is_ptx = source.product == Product::ptx;
  size_t size = 0;
  call(is_ptx ? "nvrtcGetPTXSize" : "nvrtcGetCUBINSize", program, &size);
  if (size <= 1) throw InputError("with these `flags` NVRTC makes no machine code");
  std::string code(size, '\0');
  call(is_ptx ? "nvrtcGetPTX" : "nvrtcGetCUBIN", program, code.data());
  return code;
}

std::optional<user::Job> nvcc_job(const Source& source) {
  const std::optional<std::string> compiler = source.origin == Origin::file ? nvcc() : std::nullopt;
  if (!compiler) return std::nullopt;
  user::Job job{{*compiler},
                {"-std=c++20", "-arch=" + target_of(source), "--expt-relaxed-constexpr", "-w"},
                source.product == Product::ptx ? "-ptx" : "-cubin",
                "ulplab.cu",
                source.text};
  job.options.insert(job.options.end(), source.flags.begin(), source.flags.end());
  return job;
}

std::string compile(const Source& source) {
  if (const std::optional<user::Job> job = nvcc_job(source)) return user::compile(*job);
  if (source.origin == Origin::file) return by_nvrtc(source);
  // NVRTC cannot say which files it read, so text that may read the user's is not kept.
  const std::string flags = fmt::format("{}", fmt::join(source.flags, "\n"));
  const bool reads_files = flags.find("-I") != std::string::npos ||
                           flags.find("include") != std::string::npos ||
                           source.text.find("#include", source.text.find("#line")) != std::string::npos;
  if ((source.origin == Origin::built_in && source.product == Product::cubin) || reads_files)
    return by_nvrtc(source);
  std::string key = fmt::format("{} {}\n{}\n{}\n{}", nvrtc_library().string(), compiler_version(),
                                target_of(source), flags, source.text);
  for (const Header& header : embedded_headers()) key += header.text;
  return user::cached(key, [&] { return by_nvrtc(source); });
}

}  // namespace

std::optional<std::string> compiler_missing() { return nvrtc().missing(); }

std::string compiler_version() { return fmt::format("{}.{}", nvrtc_version().first, nvrtc_version().second); }

bool has_nvcc() { return nvcc().has_value(); }

bool compiles_for(int architecture) {
  int count = 0;
  call("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  call("nvrtcGetSupportedArchs", known.data());
  return std::ranges::count(known, architecture) > 0;
}

std::string fingerprint(const Source& source) {
  const std::optional<user::Job> job = nvcc_job(source);
  return job ? user::fingerprint(*job) : user::digest(compiled(source));
}

const std::string& compiled(const Source& source) {
  struct Entry {
    std::mutex busy;
    std::string code;
  };
  static std::mutex guard;
  static std::map<Source, Entry> cache;
  Entry& entry = [&]() -> Entry& {
    const std::scoped_lock lock(guard);
    return cache[source];
  }();
  const std::scoped_lock lock(entry.busy);
  if (entry.code.empty()) entry.code = compile(source);
  return entry.code;
}

}  // namespace ulplab::gpu
