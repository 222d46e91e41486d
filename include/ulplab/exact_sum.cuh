// The correctly rounded sum of an array on a GPU, in the calling style of cub::DeviceReduce::Sum.
#pragma once

#ifndef __CUDACC__
#error "ulplab: <ulplab/exact_sum.cuh> has kernels, so a CUDA compiler must compile it."
#endif
// Unlike nvcc, Clang applies these flags to device code too.
#if !defined(__NVCC__) && defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error \
    "ulplab: -ffast-math and -Ofast would let NaN pass. Add -fno-finite-math-only after them for this file."
#endif

#include <cstdint>
#include <cstring>
#include <new>

#include "ulplab/detail/exact_kernel.cuh"
#include "ulplab/detail/user_types.hpp"

namespace ulplab {
namespace detail {

// Adds the values that come before the first 16-byte boundary, and rounds. It is slow to compile, so the
// formats are arguments: one kernel serves many pairs of types.
template <class Bins>
static __global__ void round_sum_kernel(const sum::BinTotals<Bins>* totals, Format in, const void* head,
                                        size_t count, Format out, void* result) {
  // The driver reserves a kernel's stack for every thread that the device can hold, so keep this off it.
  __shared__ FixedArray<u64, sizeof(ExactSum) / sizeof(u64)> storage;
  ExactSum& total = *new (&storage) ExactSum;
  totals->add_to(total);
  const size_t size = static_cast<size_t>(in.bits()) / 8;
  for (size_t i = 0; i < count; ++i) {
    u64 code = 0;
    memcpy(&code, static_cast<const char*>(head) + (i * size), size);
    total.add(decode_fields(in, code));
  }
  const double value = total.round_in_place(out);
  // Which NaN survives would depend on the order of the blocks.
  const u64 code = encode(out, is_nan(value) ? quiet_nan() : value);
  memcpy(result, &code, static_cast<size_t>(out.bits()) / 8);
}

inline size_t bytes_to_boundary(const void* address, size_t alignment) {
  return (alignment - (reinterpret_cast<std::uintptr_t>(address) % alignment)) % alignment;
}

}  // namespace detail

// With a null d_temp_storage, it only sets temp_storage_bytes. Otherwise it enqueues work on the stream,
// which belongs to the current device, and does not wait. *d_out becomes the exact sum, rounded once to
// nearest-even. In and Out are each float, double, __half or __nv_bfloat16. An exact zero, as of no items, is
// +0. A NaN, or infinities of both signs, give NaN. No order, device or compiler flag changes the bits. Too
// little storage, a negative count, or a null or misaligned array gives cudaErrorInvalidValue.
template <class In, class Out, class Count>
static cudaError_t exact_sum(void* d_temp_storage, size_t& temp_storage_bytes, const In* d_in, Out* d_out,
                             Count num_items, cudaStream_t stream = nullptr) {
  static_assert(std::is_integral_v<Count>, "ulplab: num_items must be an integer");
  constexpr Format in = detail::format_for<In>();
  constexpr Format out = detail::format_for<Out>();
  using Bins = sum::BinsFor<In>;
  using Totals = sum::BinTotals<Bins>;
  constexpr size_t needed = sizeof(Totals) + alignof(Totals) - 1;
  if (static_cast<i64>(num_items) < 0) return cudaErrorInvalidValue;
  if (d_temp_storage == nullptr) {
    temp_storage_bytes = needed;
    return cudaSuccess;
  }
  const auto n = static_cast<size_t>(num_items);
  const auto usable = [](const auto* array) {
    return array != nullptr && detail::bytes_to_boundary(array, sizeof(*array)) == 0;
  };
  if (temp_storage_bytes < needed || !usable(d_out) || (n > 0 && !usable(d_in))) return cudaErrorInvalidValue;

  auto* const totals = reinterpret_cast<Totals*>(static_cast<char*>(d_temp_storage) +
                                                 detail::bytes_to_boundary(d_temp_storage, alignof(Totals)));
  const size_t head = smaller(n, detail::bytes_to_boundary(d_in, 16) / sizeof(In));
  const auto* const aligned = reinterpret_cast<const detail::Stored<In>*>(d_in + head);
  const cudaError_t status = sum::enqueue_totals(aligned, n - head, totals, stream);
  if (status != cudaSuccess) return status;
  return sum::launch_on(stream, detail::round_sum_kernel<Bins>, 1, 1, totals, in, d_in, head, out, d_out);
}

}  // namespace ulplab
