#include "experiments/math/sampling.hpp"

#include <algorithm>

#include "experiments/math/maximum.hpp"

namespace ulplab::math {
namespace {

constexpr u64 search_rounds = 6;
constexpr u64 leads_per_target = 4;

// The worst distinct inputs so far.
std::vector<Point> leads(const Sweep& sweep, const Bound& target) {
  std::vector<Point> points;
  const Selection tiles = sweep.select([&](double x, double y) { return target.domain.contains(x, y); });
  // Steps are too coarse to lead anywhere.
  const Measure measure = target.measure == Measure::steps ? Measure::ulp : target.measure;
  for (const size_t tile : ranked(sweep, tiles, measure, 16 * leads_per_target)) {
    const Point point = sweep.point(tile, sweep.scan(tile).tally.peaks[measure].index);
    if (std::ranges::find(points, point) == points.end()) points.push_back(point);
    if (points.size() == leads_per_target) break;
  }
  return points;
}

}  // namespace

void sample(Sweep& sweep, const InputSpace& space, std::span<const Bound> bounds, u64 count, u64 seed) {
  u64 draws = 0;
  const auto key = [&] { return random_bits(seed, draws++); };
  std::vector<Bound> targets(bounds.begin(), bounds.end());
  targets.push_back({Measure::ulp, 0});
  const u64 per_window = count / 8 / (search_rounds * leads_per_target * targets.size());
  const u64 reserved = per_window * search_rounds * leads_per_target * targets.size();

  std::vector<Box> boxes = space.specials(count / 4);
  std::ranges::copy(space.samples(count - reserved - boxes.size(), key()), std::back_inserter(boxes));
  sweep.add(boxes, key());

  for (u64 round = 1; round <= search_rounds && per_window > 0; ++round) {
    std::vector<Point> centres;
    boxes.clear();
    for (const Bound& target : targets) {
      for (const Point centre : leads(sweep, target)) {
        if (std::ranges::find(centres, centre) != centres.end()) continue;
        centres.push_back(centre);
        boxes.push_back(space.window(centre, static_cast<double>(round) / search_rounds, per_window, key()));
      }
    }
    sweep.add(boxes, key());
  }
  // What the windows could not use.
  boxes = space.samples(count - sweep.size(), key());
  sweep.add(boxes, key());
}

}  // namespace ulplab::math
