#include <numeric>

#include <cub/device/device_merge_sort.cuh>

#include "kernels/compare/gpu_kernels.cuh"
#include "kernels/device/device.hpp"

namespace ulplab::compare {
namespace {

using Entry = Suspects::Entry;

using CountingPass = gpu::Pass<Counting>;

// The best entries so far, on the GPU.
class Ranking {
 public:
  Ranking(size_t most, bool lowest_first, u64 size)
      : most_(most),
        room_(std::min<u64>(size + most, 32 * cluster_suspects)),
        entries_(room_),
        kept_(most),
        count_(1),
        list_{{entries_.data(), count_.data(), room_}, {0, ~0ULL, 0}, lowest_first} {}

  // For a wave to add to.
  Shortlist open() {
    count_.upload({&kept_count_, 1});
    copy(kept_, entries_, kept_count_);
    return list_;
  }

  // Raises the floor to the last that is wanted, and gives whether all of the wave's entries found room.
  bool rank(gpu::Buffer<std::byte>& scratch) {
    const u64 count = count_.first(1)[0];
    const u64 listed = std::min(count, room_);
    ranked_count_ = std::min<u64>(listed, most_);
    if (count == kept_count_) return true;
    size_t bytes = 0;
    const auto sort = [&](void* memory) {
      gpu::check(cub::DeviceMergeSort::SortKeys(memory, bytes, entries_.data(), static_cast<int>(listed),
                                                cuda::std::less<Entry>()),
                 "ranking the errors");
    };
    sort(nullptr);
    scratch.reserve(bytes);
    sort(scratch.data());
    if (listed >= most_) gpu::fetch<Entry>(entries_.data() + most_ - 1, {&list_.floor, 1});
    return count <= room_;
  }

  void keep() { copy(entries_, kept_, kept_count_ = ranked_count_); }

  void add_to(Suspects& suspects) const {
    for (const Entry& entry : kept_.first(kept_count_)) suspects.add(entry.score, entry.index);
  }

 private:
  static void copy(const gpu::Buffer<Entry>& from, const gpu::Buffer<Entry>& to, u64 count) {
    gpu::check(cudaMemcpyAsync(to.data(), from.data(), count * sizeof(Entry), cudaMemcpyDeviceToDevice),
               "ranking the errors");
  }

  size_t most_;
  u64 room_;
  gpu::Buffer<Entry> entries_;
  gpu::Buffer<Entry> kept_;
  gpu::Buffer<u64> count_;
  Shortlist list_;
  u64 kept_count_ = 0;
  u64 ranked_count_ = 0;
};

// Each wave has 7 times the tiles of those before it, so about 7 times the wanted entries pass the floor that
// those set. If more pass than there is room for, the best of them set a higher floor, and it runs again.
void locate(const Arrays& arrays, Bin* bins, u64 planted, Seen& seen) {
  constexpr u64 growth = 7;
  Turns turns{.tiles = (arrays.size + tile_size - 1) / tile_size};
  turns.step = turns.tiles * 618 / 1000;  // The golden section spreads them most evenly.
  while (std::gcd(turns.step, turns.tiles) != 1) ++turns.step;
  Ranking worst(listed_worst, true, arrays.size);
  Ranking suspects(cluster_suspects, false, arrays.size);
  gpu::Buffer<std::byte> scratch;
  while (turns.first < turns.tiles) {
    const u64 wave = std::min({std::max<u64>(growth * turns.first, 12), CountingPass::launch_size / tile_size,
                               turns.tiles - turns.first});
    gpu::launch(locate_kernel, wave, gpu::pass_threads, arrays, turns, planted,
                LocatingSink{{}, bins, worst.open(), suspects.open()});
    if (const bool whole = worst.rank(scratch); !suspects.rank(scratch) || !whole) continue;
    worst.keep();
    suspects.keep();
    turns.first += wave;
  }
  worst.add_to(seen.worst);
  suspects.add_to(seen.suspects);
}

}  // namespace

Tallied gpu_scan(const Tensor& got, const Tensor& want, const Rules& rules, Scanned& scanned) {
  start_gpu({got.gpu.value()});
  std::vector<Axis> axes = got.axes();
  const size_t rank = axes.size();
  std::ranges::copy(want.axes(), std::back_inserter(axes));
  const gpu::Buffer<Axis> layout{std::span<const Axis>(axes)};
  const Arrays arrays{{got, {layout.data(), rank}},
                      {want, {layout.data() + rank, axes.size() - rank}},
                      got.size(),
                      rules,
                      rules.format != got.format || got.format == tf32,
                      want.format};
  gpu::Buffer<Bin> bins(series_count * Envelope::bin_count);
  bins.clear();
  // The screen is exact, so nothing is open.
  CountingPass pass(rules.format, {}, tile_size, 0);
  // Bugs are planted in the same pieces as on the host.
  u64 planted = 0;
  while (planted < arrays.size && pass.own().signs.needs_planting(rules)) {
    const u64 count = std::min<u64>(piece_size, arrays.size - planted);
    pass.add({arrays, bins.data(), true}, planted, count);
    planted += count;
  }
  pass.add({arrays, bins.data(), false}, planted, arrays.size - planted);
  locate(arrays, bins.data(), planted, scanned.seen);
  // Only GOT and the rounded result are counted.
  for (size_t at = 0; const Bin& bin : bins.first(bins.size()))
    bin.add_to(scanned.seen.envelopes[at++ / Envelope::bin_count], std::max<u64>(bin.count, 1));
  scanned.seen.signs = pass.own().signs;
  scanned.seen.moments = pass.own().moments;
  scanned.got_hash = pass.own().got_hash;
  scanned.want_hash = pass.own().want_hash;
  scanned.fits = pass.own().fits;
  return pass.tallied().value();
}

}  // namespace ulplab::compare
