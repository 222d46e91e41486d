#include "kernels/judge/gpu_limit_pass.cuh"
#include "kernels/judge/resident.hpp"
#include "kernels/measure/gpu_pass.cuh"

namespace ulplab::judge {
namespace {

using Device = gpu::GpuMachine;

// Screening an element costs about as much as this many multiply-adds.
constexpr size_t element_cost = 32;

template <bool Writes>
struct MoveChosen {
  Pairs pairs;
  const u64* indices;
  DoubleDouble* list;

  __device__ void operator()(size_t /*row*/, size_t k) const {
    DoubleDouble& own = pairs.truth[indices[k] - pairs.first];
    (Writes ? own : list[k]) = Writes ? list[k] : own;
  }
};

struct Screening {
  struct Own {
    int nothing = 0;
    ULPLAB_HD void merge(const Own& /*other*/) {}
  };
  Pairs pairs;

  __device__ __forceinline__ static void start() {}
  __device__ __forceinline__ gpu::Result screen(u64 index, Own& /*own*/) const {
    return {pairs.got(0, index - pairs.first), pairs.truth[index - pairs.first]};
  }
  __device__ __forceinline__ static void see(u64 /*index*/, const gpu::Result& /*result*/,
                                             const Outcome& /*outcome*/, Own& /*own*/) {}
  __device__ __forceinline__ static void finish_tile() {}
};

class GpuResident final : public Resident {
 public:
  GpuResident(const Placed<DoubleDouble>& truth, graph::Window window, const Array& got,
              const std::byte* there)
      : truth_(truth) {
    const size_t width = got.value_bytes();
    if (there == nullptr) got_.upload(got.bytes().subspan(window.first * width, window.count * width));
    pairs_ = {got.format(), window.first, window.count,
              graph::list_of(got.format(), there == nullptr ? got_.data() : there + (window.first * width)),
              truth.data.get()};
  }

  [[nodiscard]] Pairs pairs() const override { return pairs_; }

  std::vector<DoubleDouble> at(std::span<const u64> indices) override {
    indices_.upload(indices);
    list_.reserve(indices.size());
    Device::each(1, indices.size(), 1, MoveChosen<false>{pairs_, indices_.data(), list_.data()});
    return list_.first(indices.size());
  }

  void set(std::span<const u64> indices, std::span<const DoubleDouble> truths) override {
    indices_.upload(indices);
    list_.upload(truths);
    Device::each(1, indices.size(), 1, MoveChosen<true>{pairs_, indices_.data(), list_.data()});
  }

  std::vector<Marks> mark(Unsettled choice) override { return marks_by(choice); }
  std::vector<Marks> mark(Reaching choice) override { return marks_by(choice); }

  std::optional<Tallied> tally(Demands demands, u64 most_open, std::span<double> errors) override {
    constexpr u64 tile_size = 1 << 12;
    gpu::Buffer<double> there;
    there.reserve(errors.size());
    gpu::Pass<Screening> pass(pairs_.format, demands, tile_size, most_open, there.data());
    pass.add({pairs_}, pairs_.first, pairs_.count);
    if (!errors.empty()) there.download(errors);
    return pass.tallied();
  }

  LimitFindings hold_to_limits(const LimitPass& pass, std::optional<Tolerance> given) override {
    const u64 blocks = graph::pieces_of(pass.segments.count(), limit_threads);
    gpu::Buffer<gpu::Bin> bins(series_count * Envelope::bin_count);
    const gpu::Buffer<GroupSums> sums(pass.segments.count());
    const gpu::Buffer<LimitTotals> totals(blocks);
    bins.clear();
    LimitRoom room{bins.data(), sums.data(), totals.data(), nullptr, given.value_or(Tolerance{})};
    const auto run = [&](auto* kernel) {
      constexpr u64 launch_blocks = 1 << 11;  // 2^24 elements; see gpu_slices.hpp.
      gpu::in_slices(blocks, launch_blocks, [&](u64 first, u64 count) {
        gpu::launch(kernel, count, limit_threads, pass, room, first);
      });
    };
    run(limit_kernel<false>);
    LimitTotals all;
    for (const LimitTotals& block : totals.first(blocks)) all.merge(block);
    LimitFindings found{.counts = all.counts};
    if (all.counts.beyond > 0) {
      const auto shares = std::make_shared<gpu::Buffer<double>>(pairs_.count);
      shares->clear();
      room.shares = shares->data();
      found.shares = {{shares, room.shares}, pairs_.count, truth_.gpu};
    }
    run(limit_kernel<true>);
    found.sums = window_sums<Device>(pass.segments, sums.data());
    const std::vector<gpu::Bin> filled = bins.first(bins.size());
    for (size_t series = 0; series < series_count; ++series) {
      Envelope envelope;
      for (size_t bin = 0; bin < Envelope::bin_count; ++bin)
        filled[(series * Envelope::bin_count) + bin].add_to(
            envelope, filled[(counted_as(series) * Envelope::bin_count) + bin].count);
      found.envelopes.at(series) = {std::move(envelope), given, given ? all.outside[series] : 0};
    }
    return found;
  }

 private:
  template <class Choice>
  std::vector<Marks> marks_by(Choice choice) {
    const size_t words = graph::pieces_of(pairs_.count, marks_size);
    marks_.reserve(words);
    Device::each(1, words, element_cost * marks_size, Mark<Choice>{pairs_, choice, marks_.data()});
    return marks_.first(words);
  }

  Placed<DoubleDouble> truth_;
  Pairs pairs_{};
  gpu::Buffer<std::byte> got_;
  gpu::Buffer<u64> indices_;
  gpu::Buffer<DoubleDouble> list_;
  gpu::Buffer<Marks> marks_;
};

}  // namespace

std::unique_ptr<Resident> gpu_resident(const Placed<DoubleDouble>& truth, graph::Window window,
                                       const Array& got, const std::byte* there) {
  return std::make_unique<GpuResident>(truth, window, got, there);
}

}  // namespace ulplab::judge
