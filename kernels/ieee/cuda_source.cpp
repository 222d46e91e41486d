#include <fmt/format.h>

#include "kernels/ieee/probe.hpp"

namespace ulplab::ieee {
namespace {

constexpr auto common_text = R"(
#include "kernels/ieee/approximations.hpp"
using namespace ulplab::ieee;
using ulplab::u64;
__device__ double F64(u64 x) { return __longlong_as_double(x); }
__device__ float F32(u64 x) { return __uint_as_float(x); }
__device__ u64 bits(double x) { return __double_as_longlong(x); }
__device__ u64 bits(float x) { return __float_as_uint(x); }
__device__ __forceinline__ u64 probe(u64 x, u64 y, u64 z, u64* global, u64* shared);
extern "C" __global__ void run_cases(const u64* cases, size_t count, u64* results) {
  __shared__ u64 slots[256];
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) results[i] = probe(cases[3 * i], cases[3 * i + 1], cases[3 * i + 2], results + i, slots + threadIdx.x);
}
extern "C" __global__ void count_zeros(u64 count, u64* zeros) {
  for (u64 x = blockIdx.x * blockDim.x + threadIdx.x; x < count; x += gridDim.x * blockDim.x) {
    if (probe(x, x + 1, 0, zeros + 1, zeros + 1) == 0) atomicAdd(zeros, 1);
  }
}
)";

// These headers take NVRTC long, so only the probes that need them have them.
constexpr auto narrow_text = R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__device__ __half F16(unsigned long long x) { return __ushort_as_half(x); }
__device__ __nv_bfloat16 BF16(unsigned long long x) { return __ushort_as_bfloat16(x); }
__device__ unsigned long long bits(__half x) { return __half_as_ushort(x); }
__device__ unsigned long long bits(__nv_bfloat16 x) { return __bfloat16_as_ushort(x); }
)";

}  // namespace

gpu::Source source_of(const Probe& probe, int architecture) {
  const auto mentions = [&](const char* word) { return probe.cuda.find(word) != std::string::npos; };
  return {fmt::format("{}{}{}__device__ __forceinline__ u64 probe(u64 x, u64 y, u64 z, u64* global, u64* "
                      "shared) {{ return {}; }}\n",
                      mentions("_fp") ? "#include <cuda_fp4.h>\n" : "",
                      mentions("F16") || mentions("half") || mentions("bfloat") ? narrow_text : "",
                      common_text, probe.cuda),
          architecture, probe.flags};
}

}  // namespace ulplab::ieee
