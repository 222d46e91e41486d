#include "experiments/judge/groups.hpp"

#include <numeric>

#include "experiments/judge/limits.hpp"

namespace ulplab::judge {
namespace {

// Many independent errors may have this many times the replays' RMS, since a kernel may round in a few more
// places than the reference (calibrated).
constexpr double group_margin = 2;

// The variance of one normal error's square over the mean of twelve such: 2 (12 - 1) / (12 + 2).
constexpr double single_variance = 22.0 / 14;

// Fewer elements are no group, and each has its own limit.
constexpr double least_group = 8;

}  // namespace

Groups::Groups(u64 count, u64 width)
    : rows_(count / width),
      width_(width),
      element_factor_(chance_factor(count)),
      heat_(count, width),
      tiles_(rows_ > 1 ? (width + graph::segment_size - 1) / graph::segment_size : 1) {}

void Groups::add(Segments segments, const WindowSums& sums) {
  constexpr u64 size = Segments::size;
  const bool ends_rows = (segments.left * size) + segments.width == width_;
  for (u64 row = 0; row < segments.rows; ++row) {
    for (const GroupSums& run : std::span(sums.runs).subspan(row * segments.runs(), segments.runs())) {
      row_.merge(run);
      whole_.merge(run);
    }
    if (ends_rows && segments.top + row + 1 == rows_) close(whole_, "whole", 0);
    if (ends_rows) close(row_, "row", (segments.top + row) * width_);
  }
  for (u64 band = 0; band < segments.bands(); ++band) {
    const u64 end = segments.top + segments.band_start(band + 1);
    for (u64 k = 0, column = segments.left; k < segments.columns; ++k, ++column) {
      GroupSums& tile = tiles_[column % tiles_.size()];
      tile.merge(sums.tiles[(band * segments.columns) + k]);
      if (end == rows_ || end % size == 0)
        close(tile, "tile", ((end - 1) / size * size * width_) + (column * size));
    }
  }
}

// The replays show how far the elements' errors go together. If all have one cause, the group's mean square
// varies between replays as one element's does, and it has that element's limit. With n causes the variance
// is n times less, and the limit falls toward the margin.
void Groups::close(GroupSums& sums, const char* kind, u64 first) {
  const GroupSums group = std::exchange(sums, {});
  if (group.count < least_group && &sums != &whole_) return;
  const double mean = std::reduce(group.replayed.begin(), group.replayed.end(), 0.0) / graph::replay_count;
  double variance = 0;
  for (const double square : group.replayed)
    variance += (square - mean) * (square - mean) / graph::replay_count;
  const double together = mean > 0 ? larger(variance / (mean * mean * single_variance), 1 / group.noisy) : 1;
  const double factor = smaller(element_factor_, group_margin + (element_factor_ * std::sqrt(together)));
  const Group found{kind, first, mean > 0 && group.noisy > 0 ? std::sqrt(group.squares / group.noisy) : 0,
                    factor};
  if (&sums == &whole_) all_ = found;
  if (found.share() > 1 && &sums != &whole_)
    heat_.add(first, &sums == &row_ ? 1 : Segments::size, &sums == &row_ ? width_ : Segments::size,
              found.share());
  if (found.share() > worst_.share()) worst_ = found;
  const double limit = smaller(group.limits, factor * group.spreads) / group.count / GroupSums::scale;
  if (limit > blind_limit_ && limit * group.nonzero * GroupSums::scale >= group.truths) {
    blind_limit_ = limit;
    blindest_ = found;
  }
}

}  // namespace ulplab::judge
