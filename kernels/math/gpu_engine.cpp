#include <algorithm>
#include <numeric>

#include "kernels/gpu/kernel.hpp"
#include "kernels/gpu/slices.hpp"
#include "kernels/math/gpu_source.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::math {
namespace {

constexpr size_t batch_bytes = size_t{1} << 30;

// The cost of a tile depends on its inputs. In steps of the golden section of their number, any run of tiles
// is spread evenly over them all, and so the time of one launch foretells that of the next.
class Shuffle {
 public:
  explicit Shuffle(size_t count)
      : count_(count), step_(static_cast<size_t>(0.618034 * static_cast<double>(count))) {
    while (std::gcd(step_, count_) != 1) ++step_;
  }
  u32 operator()(size_t k) const { return static_cast<u32>(k * step_ % count_); }

 private:
  size_t count_;
  size_t step_;
};

// Outputs are stored one to a Word.
template <class Word>
class GpuEngine final : public Engine {
 public:
  GpuEngine(const GpuSubject& subject, const Gpu& gpu)
      : run_(subject_source(subject, gpu.architecture), "run_subject"),
        time_(subject_source(subject, gpu.architecture), "time_subject"),
        screen_(screen_source(subject, gpu.architecture), "screen_outputs"),
        wave_(2 * static_cast<size_t>(gpu.multiprocessors)) {}

  Screened screen(std::span<const Tile> tiles, Focus focus,
                  const std::function<void(double)>& progress) override {
    const size_t count = tiles.size();
    const size_t stride = std::ranges::max(tiles, {}, &Tile::count).count;
    const size_t most = std::min(count, batch_bytes / sizeof(Word) / stride);
    const Shuffle tile_at(count);
    std::vector<Tile> shuffled(count);
    for (size_t k = 0; k < count; ++k) shuffled[k] = tiles[tile_at(k)];
    tiles_.upload(shuffled);
    outputs_.reserve(most * stride);
    reports_.reserve(count);
    reports_.clear();  // The kernel leaves their padding unwritten.
    case_count_.clear();
    for (size_t first = 0, blocks = std::min(wave_, most); first < count;) {
      const double seconds = gpu::device_seconds([&] {
        run_.launch(blocks, tile_threads, tiles_.data() + first, stride, outputs_.data());
        screen_.launch(blocks, tile_threads, tiles_.data(), static_cast<u32>(first), stride, outputs_.data(),
                       focus, reports_.data(), cases_.data(), case_count_.data());
      });
      first += blocks;
      blocks = gpu::paced(blocks, seconds, wave_, std::min(most, count - first));
      progress(static_cast<double>(first) / static_cast<double>(count));
    }
    Screened screened{std::vector<TileReport>(count), std::nullopt};
    for (size_t k = 0; const TileReport& report : reports_.first(count))
      screened.reports[tile_at(k++)] = report;
    if (const u64 found = case_count_.first(1)[0]; found <= case_capacity) {
      for (Case& open : screened.cases.emplace(cases_.first(found))) open.tile = tile_at(open.tile);
    }
    return screened;
  }

  std::vector<u64> evaluate(std::span<const Point> points) override {
    if (points.empty()) return {};
    std::vector<Tile> tiles;
    tiles.reserve(points.size());
    for (const Point point : points) tiles.push_back({single(point)});
    tiles_.upload(tiles);
    outputs_.reserve(points.size());
    run_.launch(points.size(), 1, tiles_.data(), size_t{1}, outputs_.data());
    const std::vector<Word> words = outputs_.first(points.size());
    return {words.begin(), words.end()};
  }

  double throughput(std::span<const Point> points) override {
    constexpr unsigned blocks = 4096;
    const gpu::Buffer<Point> inputs(points);
    outputs_.reserve(1);
    unsigned rounds = 4;
    const auto run = [&] {
      return gpu::device_seconds([&] {
        time_.launch(blocks, tile_threads, inputs.data(), static_cast<u32>(points.size()), rounds, u64{0},
                     outputs_.data());
      });
    };
    rounds = gpu::paced(rounds, run(), 4, 256) / 4 * 4;
    std::vector<double> times(3);
    std::ranges::generate(times, run);
    return double{blocks} * tile_threads * rounds / median(times);
  }

 private:
  gpu::Kernel run_;
  gpu::Kernel time_;
  gpu::Kernel screen_;
  size_t wave_;  // The blocks of the screen that run at once.
  gpu::Buffer<Tile> tiles_;
  gpu::Buffer<Word> outputs_;
  gpu::Buffer<TileReport> reports_;
  gpu::Buffer<Case> cases_{case_capacity};
  gpu::Buffer<u64> case_count_{1};
};

}  // namespace

std::unique_ptr<Engine> gpu_engine(const GpuSubject& subject, const Gpu& gpu) {
  start_gpu(gpu);
  if (subject.criteria.format == f64) return std::make_unique<GpuEngine<u64>>(subject, gpu);
  return std::make_unique<GpuEngine<u32>>(subject, gpu);
}

std::vector<user::Part> gpu_trace(const GpuSubject& subject, const Gpu& gpu, Point point) {
  const gpu::Buffer<u64> words(subject.code ? 2 * subject.code->parts.size() : 0);
  const gpu::Kernel kernel(subject_source(subject, gpu.architecture), "trace_subject");
  kernel.launch(1, 1, point.x, point.y, words.data());
  return user::parts_of(words.first(words.size()));
}

}  // namespace ulplab::math
