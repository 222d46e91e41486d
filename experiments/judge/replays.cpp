#include "experiments/judge/replays.hpp"

#include <mutex>

namespace ulplab::judge {

Replays::Replays(Problem& problem, const TrueResults& truth, std::span<const Recipe> recipes,
                 std::vector<u64> lanes)
    : problem_(&problem),
      truth_(&truth),
      recipes_(recipes),
      lanes_(std::move(lanes)),
      width_(problem.placement.width),
      scratch_(f64, size()),
      reached_(f64, size()),
      kept_(recipes.size()) {
  if (problem.on_gpu) scratch_.claim_memory();
  const std::span<double> most = reached_.values<double>();
  parallel_chunks(size(), [&](size_t begin, size_t end) { std::fill_n(&most[begin], end - begin, 0); });
  for (size_t recipe = 0; recipe < recipes.size(); ++recipe) {
    if (!recipes[recipe].honest) continue;
    const auto values = results(recipe);
    const auto piece = [&](size_t begin, size_t end) {
      each(begin, end, [&](size_t k, u64 position) {
        const double error = error_from(truth[position], truth.format(), (*values)[k]);
        if (error > most[k] && sets_mark(position, error)) most[k] = error;
      });
    };
    parallel_chunks(size(), piece, chunk);
  }
}

size_t Replays::most_lanes(const Problem& problem) {
  return std::max<u64>(
      1, std::min((u64{1} << 24) / problem.lane_cost, (u64{1} << 19) / problem.placement.width));
}

std::shared_ptr<const Array> Replays::results(size_t recipe) {
  if (kept_[recipe]) return kept_[recipe];
  const Recipe& way = recipes_[recipe];
  const std::span<double> raw = scratch_.values<double>();
  problem_->replay(way, lanes_, raw);
  const Grid first = way.result.value_or(Grid{});
  const Grid last{truth_->format(), false, way.flushes};
  const u64 period = width_ > 1 ? width_ : problem_->placement.size();
  const u64 end_written = problem_->placement.size() - (way.unwritten_lanes * width_);
  const auto values = std::make_shared<Array>(truth_->format() == f64 ? f64 : f32, size());
  const auto piece = [&](size_t begin, size_t end) {
    each(begin, end, [&](size_t k, u64 position) {
      const bool written =
          position < end_written && (way.unwritten == 0 || (position % period) + way.unwritten < period);
      values->set(k, written ? last(first(raw[k])) : 0);
    });
  };
  parallel_chunks(size(), piece, chunk);
  if (way.honest || size() <= chunk) kept_[recipe] = values;
  return values;
}

std::vector<u64> sample_lanes(const Problem& problem, const TrueResults& truth) {
  const u64 all = problem.placement.lanes();
  const u64 count = std::min<u64>(all, Replays::most_lanes(problem));
  std::vector<u64> lanes(count);
  for (u64 k = 0; k < count; ++k) lanes[k] = all - 1 - ((count - 1 - k) * all / count);
  if (count == all || count < 4) return lanes;
  Peak absolute;
  Peak relative;
  std::mutex guard;
  parallel_chunks(problem.placement.size(), [&](size_t begin, size_t end) {
    Peak own_absolute;
    Peak own_relative;
    for (size_t position = begin; position < end; ++position) {
      const Known& known = truth[position];
      own_absolute.merge({known.typical, position});
      own_relative.merge({known.typical / ulp(truth.format(), known.truth.high), position});
    }
    const std::scoped_lock lock(guard);
    absolute.merge(own_absolute);
    relative.merge(own_relative);
  });
  for (const Peak& peak : {absolute, relative}) lanes.push_back(peak.index / problem.placement.width);
  std::ranges::sort(lanes);
  lanes.erase(std::ranges::unique(lanes).begin(), lanes.end());
  return lanes;
}

}  // namespace ulplab::judge
