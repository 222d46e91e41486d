// An envelope on a GPU takes two passes. The first finds the largest error of each bin, and the second the
// least size at which that is reached.
#pragma once

#include "lab/envelope.hpp"

namespace ulplab::gpu {

// As the bits of doubles that are not negative, whose order is that of integers. Each starts at 0.
struct Bin {
  u64 error;  // Plus 1.
  u64 size;   // Inverted, so that the least is the largest.
  u64 count;

  __device__ __forceinline__ void reach(double its_error) { raise_to(&error, bits_of(its_error) + 1); }

  __device__ __forceinline__ void locate(double its_size, double its_error) {
    if (error == bits_of(its_error) + 1) raise_to(&size, ~bits_of(Envelope::placed(its_size)));
  }

  void add_to(Envelope& envelope, u64 its_count) const {
    if (error > 0) envelope.add(double_of(~size), double_of(error - 1), its_count);
  }

 private:
  // Most values raise nothing, and a stale copy in the cache only lets a needless one through.
  __device__ __forceinline__ static void raise_to(u64* most, u64 value) {
    if (value > *most) atomicMax(most, value);
  }
};

}  // namespace ulplab::gpu
