#include <algorithm>

#include "kernels/device/gpu_kernel.hpp"
#include "kernels/device/gpu_slices.hpp"
#include "kernels/math/gpu_source.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::math {
namespace {

constexpr size_t batch_bytes = size_t{1} << 30;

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
    tiles_.upload(tiles);
    outputs_.reserve(most * stride);
    reports_.reserve(count);
    reports_.clear();  // The kernel leaves their padding unwritten.
    case_count_.clear();
    const auto launch = [&](TileOrder order, size_t blocks) {
      run_.launch(blocks, tile_threads, tiles_.data(), order, stride, outputs_.data());
      screen_.launch(blocks, tile_threads, tiles_.data(), order, stride, outputs_.data(), focus,
                     reports_.data(), cases_.data(), case_count_.data());
    };
    // A tile's cost depends on its inputs. A trial wave, spread over all the tiles, lasts as long as its
    // dearest; among its own kind that one may take twice as long, since two blocks share a multiprocessor.
    size_t batch = std::min(wave_, most);
    if (count > batch) {
      const double seconds = 2 * gpu::device_seconds([&] { launch({.step = count / batch}, batch); });
      batch = std::min(most, batch * gpu::paced(1, seconds, 1, most));
      case_count_.clear();
    }
    gpu::in_slices(count, batch, [&](size_t first, size_t blocks) {
      launch({.first = first}, blocks);
      progress(static_cast<double>(first) / static_cast<double>(count));
    });
    Screened screened{reports_.first(count), std::nullopt};
    if (const u64 found = case_count_.first(1)[0]; found <= case_capacity)
      screened.cases = cases_.first(found);
    return screened;
  }

  std::vector<u64> evaluate(std::span<const Point> points) override {
    if (points.empty()) return {};
    std::vector<Tile> tiles;
    tiles.reserve(points.size());
    for (const Point point : points) tiles.push_back({single(point)});
    tiles_.upload(tiles);
    outputs_.reserve(points.size());
    run_.launch(points.size(), 1, tiles_.data(), TileOrder{}, size_t{1}, outputs_.data());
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
