// The first step of a sweep on the GPU. Only integers are computed here: `Subject` maps the bit patterns
// of the arguments to that of the result.
#pragma once

#include "lab/box.hpp"

namespace ulplab::math {

template <auto Subject, class Word>
__device__ __forceinline__ void run_tile(const Tile tile, Word* outputs) {
  const Walk walk(tile);
  for (u32 offset = threadIdx.x; offset < tile.count; offset += blockDim.x) {
    const Point point = walk[offset];
    // The shift gives 0. If a compiler saw that a tile has one y, it would take y * y out of the loop and no
    // longer fuse it, and a witness would have other bits than the sweep had.
    outputs[offset] = Subject(static_cast<Word>(point.x), static_cast<Word>(point.y + (offset >> 31)));
  }
}

// Calls the subject `rounds` times in registers. `zero` is 0, but the compiler cannot know that, so each
// call waits for the one before, at the price of one logical instruction for each argument.
template <auto Subject, class Word>
__device__ __forceinline__ void repeat_subject(Point point, u32 rounds, Word zero, Word* sink) {
  auto x = static_cast<Word>(point.x);
  auto y = static_cast<Word>(point.y);
#pragma unroll 4
  for (u32 round = 0; round < rounds; ++round) {
    const Word result = Subject(x, y);
    x ^= result & zero;
    y ^= result & zero;
  }
  if (x != static_cast<Word>(point.x)) *sink = x;
}

}  // namespace ulplab::math
