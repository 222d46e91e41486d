#include "kernels/ieee/probe.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>

#include "kernels/emulator/kernel.hpp"
#include "lab/parallel.hpp"

namespace ulplab::ieee {
namespace {

// The buffer has one case, and then its result.
auto emulated(const Probe& probe) {
  return [kernel = emulator::Kernel(source_of(probe, emulator::architecture), "run_cases",
                                    {{{0, true}, {1}, {3, true}}, {0, 0, 0, 0}, {0, 1, 2}, {3}})](
             std::span<const Operands> cases, std::span<u64> results) {
    kernel.run({cases.data()->data(), 3 * cases.size()}, results);
  };
}

}  // namespace

void precompile(std::span<const Probe> probes, const Device& device) {
  parallel_for(probes.size(), 1, [&](size_t i) {
    gpu::Source source = source_of(probes[i], device.gpu ? device.gpu->architecture : emulator::architecture);
    if (device.emulated) source.product = gpu::Product::ptx;
    gpu::compiled(source);
  });
}

std::vector<u64> run(const Probe& probe, std::span<const Operands> cases, const Device& device) {
  if (device.gpu) return run_on_gpu(probe, cases, *device.gpu);
  std::vector<u64> results(cases.size());
  if (device.emulated) {
    parallel_chunks(
        cases.size(),
        [&, kernel = emulated(probe)](size_t begin, size_t end) {
          kernel(cases.subspan(begin, end - begin), std::span(results).subspan(begin, end - begin));
        },
        1 << 12);
    return results;
  }
  int mode = FE_TONEAREST;
  if (probe.host_rounding == Rounding::toward_zero) mode = FE_TOWARDZERO;
  if (probe.host_rounding == Rounding::up) mode = FE_UPWARD;
  if (probe.host_rounding == Rounding::down) mode = FE_DOWNWARD;
  // The call is opaque to the compiler, which therefore cannot move arithmetic across the change of mode.
  std::fesetround(mode);
  std::ranges::transform(cases, results.begin(), probe.host);
  std::fesetround(FE_TONEAREST);
  return results;
}

u64 count_zeros(const Probe& probe, u64 count, const Device& device) {
  if (device.gpu) return count_zeros_on_gpu(probe, count, *device.gpu);
  std::atomic<u64> zeros = 0;
  if (device.emulated) {
    parallel_chunks(
        count,
        [&, kernel = emulated(probe)](u64 begin, u64 end) {
          std::vector<Operands> cases(end - begin);
          for (u64 x = begin; x < end; ++x) cases[x - begin] = {x, x + 1, 0};
          std::vector<u64> results(cases.size());
          kernel(cases, results);
          zeros += std::ranges::count(results, 0);
        },
        1 << 11);
    return zeros;
  }
  parallel_chunks(count, [&](u64 begin, u64 end) {
    for (u64 x = begin; x < end; ++x) {
      if (probe.host({x, x + 1, 0}) == 0) ++zeros;
    }
  });
  return zeros;
}

}  // namespace ulplab::ieee
