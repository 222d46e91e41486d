#include "kernels/ieee/probe.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>

#include "lab/parallel.hpp"

namespace ulplab::ieee {

std::vector<u64> run(const Probe& probe, std::span<const Operands> cases, const Device& device) {
  if (device.gpu) return run_on_gpu(probe, cases, *device.gpu);
  std::vector<u64> results(cases.size());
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
  parallel_chunks(count, [&](u64 begin, u64 end) {
    for (u64 x = begin; x < end; ++x) {
      if (probe.host({x, x + 1, 0}) == 0) ++zeros;
    }
  });
  return zeros;
}

}  // namespace ulplab::ieee
