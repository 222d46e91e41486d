#include "experiments/math/prepare.hpp"

#include <filesystem>
#include <future>

#include "kernels/device/compiler.hpp"
#include "kernels/emulator/kernel.hpp"
#include "kernels/math/cuda_source.hpp"
#include "kernels/math/host_subjects.hpp"
#include "kernels/user/cache.hpp"
#include "kernels/user/host_code.hpp"
#include "lab/failure.hpp"
#include "lab/files.hpp"
#include "lab/parallel.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

GpuSubject for_cuda(const Subject& subject) {
  const Function& function = subject.function;
  return {criteria_of(function), function.expression, subject.flags,      subject.code,
          function.truth,        std::nullopt,        subject.is_searched};
}

std::string toolkit_of(const Subject& subject) {
  return "CUDA " + gpu::compiler_version() +
         (subject.code && subject.code->file && gpu::has_nvcc() ? ", nvcc" : "");
}

Prepared prepare_for_emulator(const Subject& subject) {
  const GpuSubject cuda = for_cuda(subject);
  try {
    return {.implementation = toolkit_of(subject) + ", emulated",
            .engine = [run = emulated_subject(cuda), truth = cuda.truth](
                          const Criteria& criteria) { return host_engine(criteria, run, truth); },
            .trace = std::bind_front(emulated_trace, cuda)};
  } catch (const emulator::NoBits& reason) {
    return {reason.what()};
  }
}

std::vector<Prepared> prepare_for_gpu(std::span<const Subject> subjects, const Gpu& gpu) {
  std::vector<Prepared> prepared;
  std::vector<GpuSubject> compiled;
  const auto compiling = std::make_shared<std::jthread>();  // For as long as any engine may be made.
  for (const Subject& own : subjects) {
    if (const auto reason = lacks_architecture(gpu, own.function.min_architecture)) {
      prepared.push_back({reason});
      continue;
    }
    const GpuSubject& subject = compiled.emplace_back(for_cuda(own));
    prepared.push_back({.implementation = toolkit_of(own),
                        .engine = [subject, gpu, compiling](
                                      const Criteria& /*criteria*/) { return gpu_engine(subject, gpu); },
                        .trace = [=](Point point) { return gpu_trace(subject, gpu, point); }});
  }
  auto started = std::async(std::launch::async, [&] { start_gpu(gpu); });
  *compiling = precompile(compiled, gpu.architecture);
  started.get();
  return prepared;
}

Prepared on_host(const Function& function, HostCode code, std::string implementation) {
  return {.implementation = std::move(implementation),
          .flushes = code.flushes && function.format != f16,
          .engine = [subject = code.subject, truth = function.truth](
                        const Criteria& criteria) { return host_engine(criteria, subject, truth); },
          .trace = std::move(code.trace)};
}

Prepared prepare_for_host(const Subject& subject) {
  const Function& function = subject.function;
  if (subject.code) {
    user::HostBuild built = user::build_on_host(*subject.code, subject.flags);
    if (const auto* reason = std::get_if<std::string>(&built)) return {*reason};
    return on_host(function, std::get<HostCode>(std::move(built)),
                   fmt::format("host compiler, {}, {}", user::host_compiler(), host_libm()));
  }
  if (!subject.flags.empty())
    return {
        "flags apply to the catalogue only on a GPU, or with --device emulate:h100; here they apply to "
        "--expr"};
  const auto found = host_subject(function.name, function.format, arity(function.meaning));
  if (!found) return {"it needs a GPU, or --device emulate:h100: the host's libm has no such function"};
  return on_host(function, {*found}, "host libm, " + host_libm());
}

std::vector<Prepared> prepare_library(std::span<const Subject> subjects, const std::string& path) {
  // The loader would not look in this folder for a bare name.
  const user::Library library(std::filesystem::exists(path) ? std::filesystem::absolute(path).string() : path,
                              true);
  std::vector<Prepared> prepared;
  for (const Subject& subject : subjects) {
    const Function& function = subject.function;
    const auto found = library_subject(library, function.name, function.format, arity(function.meaning));
    if (!found && function.truth)
      throw InputError("'{}' has no function {}; one from C++ needs extern \"C\"", printable(path),
                       in_quotes(function.name));
    const std::string signature = fmt::format(
        fmt::runtime(arity(function.meaning) == 1 ? ", called as {0}({0})" : ", called as {0}({0}, {0})"),
        function.format == f64 ? "double" : "float");
    prepared.push_back(found ? on_host(function, {*found, library.flushes()},
                                       "host library, " + path + (function.truth ? signature : ""))
                             : Prepared{"the library has no such function"});
  }
  return prepared;
}

std::string fingerprint_of(const Subject& subject, const std::optional<std::string>& library,
                           const Device& device) {
  if (library) return user::digest(file_bytes(*library));
  if (!subject.code) return "";
  if (!device.runs_cuda()) return user::host_fingerprint(*subject.code, subject.flags);
  return gpu::fingerprint(
      subject_source(for_cuda(subject), device.gpu ? device.gpu->architecture : emulator::architecture));
}

}  // namespace

std::vector<Prepared> prepare(std::span<const Subject> subjects, const std::optional<std::string>& library,
                              const Device& device) {
  if (library && device.runs_cuda())
    throw InputError("`library` is the host's code, so it cannot run on a GPU");
  std::vector<Prepared> prepared(subjects.size());
  if (library || device.gpu) {
    prepared = library ? prepare_library(subjects, *library) : prepare_for_gpu(subjects, *device.gpu);
  } else {
    parallel_for(subjects.size(), 1, [&](size_t i) {
      prepared[i] = (device.emulated ? prepare_for_emulator : prepare_for_host)(subjects[i]);
    });
  }
  for (size_t i = 0; i < subjects.size(); ++i)
    prepared[i].fingerprint = [subject = subjects[i], library, device] {
      return fingerprint_of(subject, library, device);
    };
  return prepared;
}

}  // namespace ulplab::math
