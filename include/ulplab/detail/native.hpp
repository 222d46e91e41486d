// Between the stored types and the ones in which a device computes.
#pragma once

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "ulplab/detail/value_types.hpp"

namespace ulplab {

#ifdef __CUDACC__
__device__ __forceinline__ __half native(Half x) { return __ushort_as_half(x.bits); }
__device__ __forceinline__ __nv_bfloat16 native(Brain x) { return __ushort_as_bfloat16(x.bits); }
__device__ __forceinline__ Half stored(__half x) { return {__half_as_ushort(x)}; }
__device__ __forceinline__ Brain stored(__nv_bfloat16 x) { return {__bfloat16_as_ushort(x)}; }
#endif

// Every value of a type narrower than double is a float.
template <class T>
ULPLAB_HD float as_float(T x) {
  if constexpr (std::is_same_v<T, float>) {
    return x;
#ifdef __CUDA_ARCH__
  } else if constexpr (std::is_same_v<T, Half>) {
    return __half2float(native(x));
  } else if constexpr (std::is_same_v<T, Brain>) {
    return __bfloat162float(native(x));
#endif
  } else {
    return static_cast<float>(widened(x));
  }
}

// Under -ftz=true a cast would flush a subnormal. That flag does not reach an instruction given in PTX.
ULPLAB_HD double as_double(float x) {
#ifdef __CUDA_ARCH__
  double wide = 0;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
  return wide;
#else
  return static_cast<double>(x);
#endif
}

}  // namespace ulplab
