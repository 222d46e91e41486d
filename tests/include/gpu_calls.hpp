// The public headers as a user's CUDA file calls them. That file is compiled with --use_fast_math.
#pragma once

#include <cuda_runtime_api.h>

#include "ulplab/detail/format.hpp"

namespace ulplab {

// ulplab::exact_sum, with the types of these formats.
cudaError_t call_exact_sum(Format in, Format out, void* storage, size_t& bytes, const void* x, void* total,
                           i64 n, cudaStream_t stream = nullptr);

// A result and a neighbour, as bit patterns, and a reference; and what the device makes of them.
struct DeviceCase {
  u64 result;
  u64 other;
  double reference;
  u64 distance;
  double error;
};

void measure_on_device(Format format, DeviceCase* cases, unsigned count);

}  // namespace ulplab
