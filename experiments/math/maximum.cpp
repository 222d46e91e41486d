#include "experiments/math/maximum.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "lab/failure.hpp"

namespace ulplab::math {
namespace {

constexpr size_t contender_limit = 1 << 13;

void keep_worse(std::optional<Finding>& worst, const Finding& other, Measure measure) {
  if (!worst || other.errors[measure] > worst->errors[measure] ||
      (other.errors[measure] == worst->errors[measure] && other.point < worst->point)) {
    worst = other;
  }
}

}  // namespace

void Maximum::merge(const Maximum& other, Measure measure) {
  if (other.worst) keep_worse(worst, *other.worst, measure);
  ceiling = std::max(ceiling, other.ceiling);
}

Selection ranked(const Sweep& sweep, const Selection& tiles, Measure measure, size_t most) {
  struct Entry {
    double negated;
    Point point;
    size_t tile;
  };
  std::vector<Entry> entries;
  entries.reserve(tiles.size());
  for (const size_t tile : tiles) {
    const Peak peak = sweep.scan(tile).tally.peaks[measure];
    if (!peak.empty()) entries.push_back({-peak.value, sweep.point(tile, peak.index), tile});
  }
  Selection order(std::min(most, entries.size()));
  std::ranges::partial_sort(entries, entries.begin() + std::ssize(order), {},
                            [](const Entry& e) { return std::tie(e.negated, e.point.x, e.point.y, e.tile); });
  for (size_t i = 0; i < order.size(); ++i) order[i] = entries[i].tile;
  return order;
}

Maximum maximum(const Sweep& sweep, const Selection& tiles, Measure measure) {
  Maximum result;
  const auto peak = [&](size_t tile) { return sweep.scan(tile).tally.peaks[measure]; };
  for (const size_t tile : tiles) {
    if (sweep.scan(tile).open > 0)
      result.ceiling = std::max(result.ceiling, sweep.scan(tile).open_ceilings[measure]);
  }
  Selection order = ranked(sweep, tiles, measure, 1);
  if (order.empty()) return result;

  const auto consider = [&](std::span<const Point> points) {
    for (const Finding& finding : sweep.examine(points, reference::Depth::figures)) {
      if (Tally().add(finding.witness.outcome, 0, sweep.criteria().flushes))
        keep_worse(result.worst, finding, measure);
    }
  };
  const auto peak_of = [&](size_t tile) { return std::array{sweep.point(tile, peak(tile).index)}; };
  consider(peak_of(order[0]));
  const auto best = [&] { return result.value(measure).value_or(infinity()); };
  if (best() > std::max(peak(order[0]).value * (1 + 0x1p-40), peak(order[0]).value)) {
    throw MachineError("MPFR contradicts the screen at the worst input, so no figure is given");
  }

  const auto above = std::ranges::count_if(tiles, [&](size_t tile) { return peak(tile).value > best(); });
  if (above > 0) order = ranked(sweep, tiles, measure, above + 1);
  auto next = order.begin();
  for (size_t group_size = 16, budget = contender_limit; next != order.end() && peak(*next).value > best();
       group_size *= 8) {
    Selection group;
    for (auto tile = next; tile != order.end() && peak(*tile).value > best() && group.size() < group_size;
         ++tile) {
      group.push_back(*tile);
    }
    const auto points = sweep.contenders(group, measure, best(), budget);
    if (!points) break;
    consider(*points);
    budget -= points->size();
    next += std::ssize(group);
  }
  // A peak that is exact can tie with the worst from a lower bit pattern.
  if (next != order.end() && next != order.begin() && peak(*next).value >= best()) consider(peak_of(*next));
  result.ceiling = std::max({result.ceiling, best(), next == order.end() ? best() : peak(*next).value});
  return result;
}

Scan total(const Sweep& sweep, const Selection& tiles) {
  Scan sum;
  for (const size_t tile : tiles) sum.merge(sweep.scan(tile));
  return sum;
}

std::optional<Finding> first_occurrence(const Sweep& sweep, const Selection& tiles,
                                        Occurrences Tally::* kind) {
  std::optional<Point> first;
  for (const size_t tile : tiles) {
    const Occurrences& seen = sweep.scan(tile).tally.*kind;
    if (seen.count > 0 && (!first || sweep.point(tile, seen.first) < *first))
      first = sweep.point(tile, seen.first);
  }
  if (!first) return std::nullopt;
  return sweep.examine(std::array{*first}, reference::Depth::figures)[0];
}

}  // namespace ulplab::math
