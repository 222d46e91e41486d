// The second step of a sweep on the GPU. NVRTC compiles it apart from the subject, so that the subject's
// flags cannot reach the screen.
#pragma once

#include "kernels/math/scan.hpp"
#include "kernels/math/screen.hpp"
#include "ulplab/detail/block.cuh"

namespace ulplab::math {

// One block scans one tile. `case_count` keeps counting when `cases` is full.
template <auto Screen, class Word>
__device__ __forceinline__ void scan_tile(const Criteria criteria, const Focus focus, const Tile& tile,
                                          u32 tile_index, const Word* outputs, TileReport& report,
                                          Case* cases, u64* case_count) {
  __shared__ u32 histogram[histogram_bins];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std::array.
  if (threadIdx.x < histogram_bins) histogram[threadIdx.x] = 0;
  __syncthreads();

  Scan scan;
  const u32 size = tile.count;
  const u32 audit = tile.audit;
  const bool consecutive = !tile.box.sampled && tile.box.y.count == 1;
  const Point first = tile.box[tile.begin];
  Word next = outputs[smaller(threadIdx.x, size - 1)];
  for (u32 offset = threadIdx.x; offset < size; offset += tile_threads) {
    const Word got = next;
    next = outputs[smaller(offset + tile_threads, size - 1)];  // Loads while this one is screened.
    const Point point = consecutive ? Point{first.x + offset, first.y} : tile.box[tile.begin + offset];
    const double x = decode(criteria.argument, point.x);
    const Enclosure truth =
        criteria.format.bits() == 64 ? screens::unknown() : Screen(x, decode(criteria.argument, point.y));
    if (offset == audit) report.audited = truth;
    const auto count = [&](int bin) { atomicAdd(&histogram[bin], 1U); };
    if (examine(criteria, focus, x, decode(criteria.format, got), truth, offset, scan, count)) {
      const u64 slot = atomicAdd(case_count, 1ULL);
      if (slot < case_capacity) cases[slot] = {tile_index, offset, got};
    }
  }
  scan = gpu::merge_block<tile_threads>(scan, [](Scan left, const Scan& right) {
    left.merge(right);
    return left;
  });
  if (threadIdx.x == 0) report.scan = scan;
  if (threadIdx.x < histogram_bins) report.histogram[threadIdx.x] = histogram[threadIdx.x];
}

}  // namespace ulplab::math
