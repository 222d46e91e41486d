#include "tests/include/gpu_calls.hpp"
#include "ulplab/exact_sum.cuh"
#include "ulplab/ulp.hpp"

namespace ulplab {
namespace {

template <class Action>
auto with_user_type(Format format, const Action& action) {
  if (format == f64) return action(double{});
  if (format == f32) return action(float{});
  if (format == f16) return action(__half{});
  return action(__nv_bfloat16{});
}

template <class T>
__global__ void measure_kernel(DeviceCase* cases) {
  DeviceCase& one = cases[blockIdx.x];
  const auto result = __builtin_bit_cast(T, static_cast<WordOf<T>>(one.result));
  one.distance = ulp_distance(result, __builtin_bit_cast(T, static_cast<WordOf<T>>(one.other)));
  one.error = ulp_error(result, one.reference);
}

}  // namespace

cudaError_t call_exact_sum(Format in, Format out, void* storage, size_t& bytes, const void* x, void* total,
                           i64 n, cudaStream_t stream) {
  return with_user_type(in, [&](auto in_value) {
    const auto* const values = static_cast<const decltype(in_value)*>(x);
    return with_user_type(out, [&](auto out_value) {
      return exact_sum(storage, bytes, values, static_cast<decltype(out_value)*>(total), n, stream);
    });
  });
}

void measure_on_device(Format format, DeviceCase* cases, unsigned count) {
  with_user_type(format, [&](auto value) { measure_kernel<decltype(value)><<<count, 1>>>(cases); });
}

}  // namespace ulplab
