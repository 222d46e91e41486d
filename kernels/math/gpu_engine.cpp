#include <algorithm>

#include "kernels/gpu/kernel.hpp"
#include "kernels/math/gpu_source.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::math {
namespace {

constexpr size_t batch_bytes = size_t{1} << 30;

// Outputs are stored one to a Word.
template <class Word>
class GpuEngine final : public Engine {
 public:
  GpuEngine(const GpuSubject& subject, int architecture)
      : run_(subject_source(subject, architecture), "run_subject"),
        time_(subject_source(subject, architecture), "time_subject"),
        screen_(screen_source(subject, architecture), "screen_outputs") {}

  Screened screen(std::span<const Tile> tiles, Focus focus,
                  const std::function<void(double)>& progress) override {
    const size_t stride = std::ranges::max(tiles, {}, &Tile::count).count;
    const size_t batch = std::min(tiles.size(), batch_bytes / sizeof(Word) / stride);
    tiles_.upload(tiles);
    outputs_.reserve(batch * stride);
    reports_.reserve(tiles.size());
    reports_.clear();  // The kernel leaves their padding unwritten.
    case_count_.clear();
    for (size_t first = 0; first < tiles.size(); first += batch) {
      const size_t blocks = std::min(batch, tiles.size() - first);
      run_.launch(blocks, tile_threads, tiles_.data() + first, stride, outputs_.data());
      screen_.launch(blocks, tile_threads, tiles_.data(), static_cast<u32>(first), stride, outputs_.data(),
                     focus, reports_.data(), cases_.data(), case_count_.data());
      progress(static_cast<double>(first) / static_cast<double>(tiles.size()));
    }
    Screened screened{reports_.first(tiles.size()), std::nullopt};
    if (const u64 count = case_count_.first(1)[0]; count <= case_capacity)
      screened.cases = cases_.first(count);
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
    constexpr unsigned rounds = 256;
    const gpu::Buffer<Point> inputs(points);
    outputs_.reserve(1);
    std::vector<double> times(3);
    std::ranges::generate(times, [&] {
      return gpu::device_seconds([&] {
        time_.launch(blocks, tile_threads, inputs.data(), static_cast<u32>(points.size()), rounds, u64{0},
                     outputs_.data());
      });
    });
    return double{blocks} * tile_threads * rounds / median(times);
  }

 private:
  gpu::Kernel run_;
  gpu::Kernel time_;
  gpu::Kernel screen_;
  gpu::Buffer<Tile> tiles_;
  gpu::Buffer<Word> outputs_;
  gpu::Buffer<TileReport> reports_;
  gpu::Buffer<Case> cases_{case_capacity};
  gpu::Buffer<u64> case_count_{1};
};

}  // namespace

std::unique_ptr<Engine> gpu_engine(const GpuSubject& subject, const Gpu& gpu) {
  start_gpu(gpu);
  if (subject.criteria.format == f64) return std::make_unique<GpuEngine<u64>>(subject, gpu.architecture);
  return std::make_unique<GpuEngine<u32>>(subject, gpu.architecture);
}

std::vector<user::Part> gpu_trace(const GpuSubject& subject, const Gpu& gpu, Point point) {
  const gpu::Buffer<u64> words(subject.code ? 2 * subject.code->parts.size() : 0);
  const gpu::Kernel kernel(subject_source(subject, gpu.architecture), "trace_subject");
  kernel.launch(1, 1, point.x, point.y, words.data());
  return user::parts_of(words.first(words.size()));
}

}  // namespace ulplab::math
