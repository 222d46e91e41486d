#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include <omp.h>

#include "kernels/math/engine.hpp"
#include "kernels/math/formula_screen.hpp"
#include "kernels/math/screen.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::math {
namespace {

template <Real F>
Enclosure outlined_screen(double x, double y, Rounding rounding) {
  return screen<F>(x, y, rounding);
}

class HostEngine final : public Engine {
 public:
  HostEngine(const Criteria& criteria, HostSubject subject, std::unique_ptr<Outputs<u64>> kept,
             std::shared_ptr<const Formula> truth)
      : criteria_(criteria),
        subject_(std::move(subject)),
        kept_(std::move(kept)),
        screen_(host_screen(criteria.meaning)),
        truth_(std::move(truth)) {
    if (truth_) balls_ = host_balls(*truth_);
  }

  Screened screen(std::span<const Tile> tiles, Focus focus,
                  const std::function<void(double)>& progress) override {
    Screened screened{std::vector<TileReport>(tiles.size()), std::vector<Case>()};
    std::mutex guard;
    std::atomic<size_t> done = 0;
    const double calling = kept_ ? 0.25 : 0;  // Its part of the progress.
    const auto scan = [&](size_t t, const u64* outputs) {
      std::vector<Case> cases;
      screened.reports[t] = (this->*scanner())(tiles[t], t, outputs, focus, cases);
      ++done;
      if (omp_get_thread_num() == 0)
        progress(calling + ((1 - calling) * static_cast<double>(done) / static_cast<double>(tiles.size())));
      const std::scoped_lock lock(guard);
      if (screened.cases && screened.cases->size() + cases.size() > case_capacity) screened.cases.reset();
      if (screened.cases) screened.cases->insert(screened.cases->end(), cases.begin(), cases.end());
    };
    if (!kept_) {
      parallel_for(tiles.size(), 1, [&](size_t t) { scan(t, nullptr); });
      return screened;
    }
    // Only this thread may call the subject, so a group's outputs are fetched before the threads share it.
    kept_->produce(tiles, [&](double fraction) { progress(calling * fraction); });
    const size_t stride = std::ranges::max(tiles, {}, &Tile::count).count;
    const size_t group = std::min(tiles.size(), std::max<size_t>((1 << 20) / stride, omp_get_max_threads()));
    std::vector<u64> outputs(group * stride);
    for (size_t first = 0; first < tiles.size(); first += group) {
      const size_t count = std::min(group, tiles.size() - first);
      kept_->read(tiles, {.first = first}, count, stride, outputs.data());
      parallel_for(count, 1, [&](size_t i) { scan(first + i, &outputs[i * stride]); });
    }
    return screened;
  }

  std::vector<u64> evaluate(std::span<const Tile> inputs) override {
    std::vector<u64> results(inputs.size());
    if (kept_) {
      kept_->read(inputs, {}, inputs.size(), 1, results.data());
    } else {
      std::vector<Point> points(inputs.size());
      std::ranges::transform(inputs, points.begin(), &Tile::front);
      subject_(points, results);
    }
    return results;
  }

  double throughput(std::span<const Point> points) override {
    std::vector<u64> results(points.size());
    std::vector<double> times;
    for (int run = 0; run < 5; ++run) {
      const Stopwatch watch;
      subject_(points, results);
      times.push_back(watch.seconds());
    }
    return static_cast<double>(points.size()) / median(times);
  }

 private:
  using Scanner = TileReport (HostEngine::*)(const Tile&, u32, const u64*, Focus, std::vector<Case>&) const;

  [[nodiscard]] Scanner scanner() const {
    if (criteria_.format == f64) return &HostEngine::scan_tile<f64>;
    if (criteria_.format == f32) return &HostEngine::scan_tile<f32>;
    return criteria_.format == f16 ? &HostEngine::scan_tile<f16> : &HostEngine::scan_tile<bf16>;
  }

  // The three steps take turns over a chunk that stays in the cache. The last calls no function, so its
  // statistics stay in registers. Without `outputs`, the subject is called.
  template <const Format& F>
  TileReport scan_tile(const Tile& tile, u32 index, const u64* outputs, Focus focus,
                       std::vector<Case>& cases) const {
    constexpr u32 chunk = 256;
    std::array<Point, chunk> points;
    std::array<u64, chunk> results{};
    std::array<Enclosure, chunk> truths;
    std::array<u32, chunk> picked{};
    truths.fill(screens::unknown());
    Criteria criteria = criteria_;
    criteria.format = F;
    TileReport report;
    Scan scan;
    for (u32 begin = 0; begin < tile.count; begin += chunk) {
      const u32 count = std::min(chunk, tile.count - begin);
      for (u32 i = 0; i < count; ++i) points[i] = tile.box[tile.begin + begin + i];
      if (outputs != nullptr) {
        std::copy_n(outputs + begin, count, results.begin());
      } else {
        subject_(std::span(points).first(count), results);
      }
      for (u32 i = 0; i < count && F != f64; ++i) {
        const double x = decode(F, points[i].x);
        const double y = decode(F, points[i].y);
        truths[i] = truth_ ? balls::enclosure_of(balls_(x, y)) : screen_(x, y, criteria.rounding);
      }
      if (tile.audit - begin < count) report.audited = truths[tile.audit - begin];
      u32 found = 0;
      for (u32 i = 0; i < count; ++i) {
        if (examine(criteria, focus, decode(F, points[i].x), decode(F, results[i]), truths[i], begin + i,
                    scan, [&](int bin) { ++report.histogram[bin]; })) {
          picked[found++] = i;
        }
      }
      for (const u32 i : std::span(picked).first(found)) cases.push_back({index, begin + i, results[i]});
    }
    report.scan = scan;
    return report;
  }

  Criteria criteria_;
  HostSubject subject_;
  std::unique_ptr<Outputs<u64>> kept_;  // In its place.
  HostScreen screen_;
  std::shared_ptr<const Formula> truth_;
  std::function<Ball(double, double)> balls_;
};

}  // namespace

HostScreen host_screen(Real function) {
  static constexpr auto table = []<size_t... I>(std::index_sequence<I...>) {
    return std::array{outlined_screen<static_cast<Real>(I)>...};
  }(std::make_index_sequence<real_count>());
  return table.at(static_cast<size_t>(function));
}

std::unique_ptr<Engine> host_engine(const Criteria& criteria, HostSubject subject,
                                    std::shared_ptr<const Formula> truth) {
  return std::make_unique<HostEngine>(criteria, std::move(subject), nullptr, std::move(truth));
}

std::unique_ptr<Engine> host_engine(const Criteria& criteria, const Callable& subject,
                                    std::shared_ptr<const Formula> truth) {
  return std::make_unique<HostEngine>(criteria, nullptr, host_outputs(subject), std::move(truth));
}

}  // namespace ulplab::math
