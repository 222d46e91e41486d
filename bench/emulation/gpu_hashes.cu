#include "bench/emulation/trials.hpp"
#include "kernels/device/gpu_kernel.hpp"
#include "kernels/device/gpu_machine.cuh"
#include "kernels/math/cuda_source.hpp"

namespace ulplab::bits {
namespace {

template <class Word>
__global__ void hash_tiles(const Tile* tiles, const Word* outputs, Format format, bool tells_nans_apart,
                           u64* hashes) {
  const Tile& tile = tiles[blockIdx.x];
  u64 sum = 0;
  for (u32 i = threadIdx.x; i < tile.count; i += blockDim.x)
    sum += hash_term(outputs[(size_t{blockIdx.x} * tile_size) + i], tile.slot + i, format, tells_nans_apart);
  atomicAdd(&hashes[tile.audit], sum);
}

// The kernel is the one that `math` runs. A tile's `audit` holds its part.
template <class Word>
std::vector<u64> hashes_of(const Trial& trial, const Gpu& gpu) {
  constexpr size_t batch = 1 << 12;
  std::vector<Tile> all;
  for (u32 part = 0; part < trial.parts; ++part) {
    for (const Tile& tile : trial.tiles(part)) all.emplace_back(tile).audit = part;
  }
  const gpu::Kernel subject(subject_source(trial.subject, gpu.architecture), "run_subject");
  const gpu::Buffer<Tile> tiles{std::span<const Tile>(all)};
  const gpu::Buffer<Word> outputs(std::min(batch, all.size()) * tile_size);
  gpu::Buffer<u64> hashes(trial.parts);
  hashes.clear();
  gpu::in_slices(all.size(), batch, [&](size_t first, size_t count) {
    subject.launch(count, math::tile_threads, tiles.data(), TileOrder{first}, size_t{tile_size},
                   outputs.data());
    gpu::launch(hash_tiles<Word>, count, math::tile_threads, tiles.data() + first, outputs.data(),
                trial.subject.criteria.format, trial.tells_nans_apart, hashes.data());
  });
  return hashes.first(trial.parts);
}

}  // namespace

std::vector<u64> hashes_on_gpu(const Trial& trial, const Gpu& gpu) {
  start_gpu(gpu);
  return trial.subject.criteria.format == f64 ? hashes_of<u64>(trial, gpu) : hashes_of<u32>(trial, gpu);
}

}  // namespace ulplab::bits
