// For --source:  ulplab math --source examples/activations.cu --function mish --ref 'x*tanh(log1p(exp(x)))'
#include <cuda_runtime.h>

namespace {

// With e = e^x, tanh(log(1 + e)) = n / (n + 2), where n = e (e + 2). Past 20 that is 1, and n would overflow.
__device__ float mish(float x) {
  const float e = expf(x);
  const float n = e * (e + 2);
  return x > 20 ? x : x * (n / (n + 2));
}

}  // namespace

extern "C" __global__ void apply_mish(float* values, unsigned count) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < count) values[i] = mish(values[i]);
}
