#include "experiments/measure/clusters.hpp"

#include <cmath>
#include <set>
#include <span>

#include "lab/parallel.hpp"

namespace ulplab {
namespace {

// The indices from `first` to `last`, or with a period those that leave such a remainder.
struct Cluster {
  u64 first = 0;
  u64 last = 0;
  u64 period = 0;
  u64 members = 0;
  u64 among = 0;
  double expected = 0;
  double surprise = 0;
  std::vector<u64> only;  // If it is not empty, these indices alone.
};

// By Chernoff's bound, chance puts as many in the set with probability at most e^-surprise.
double surprise_of(const Cluster& cluster) {
  const double share = static_cast<double>(cluster.members) / static_cast<double>(cluster.among);
  if (share < 0.5 || share < 1.9 * cluster.expected) return 0;
  const double others = share < 1 ? (1 - share) * std::log((1 - share) / (1 - cluster.expected)) : 0;
  return static_cast<double>(cluster.among) * ((share * std::log(share / cluster.expected)) + others);
}

class AxisSearch {
 public:
  explicit AxisSearch(u64 extent) : extent_(extent) {}

  // They must ascend.
  void search(const std::vector<u64>& places) {
    const u64 among = places.size();
    std::vector<u64> distinct;
    std::vector<std::pair<i64, u64>> fullest;  // Minus the count, and the place.
    for (const u64 place : places) {
      if (distinct.empty() || distinct.back() != place) fullest.emplace_back(0, distinct.emplace_back(place));
      --fullest.back().first;
    }
    const auto within = [](const std::vector<u64>& sorted, u64 first, u64 last) {
      return static_cast<u64>(std::ranges::upper_bound(sorted, last) -
                              std::ranges::lower_bound(sorted, first));
    };
    // Ranges that leave out up to a half of the suspects, in 64ths, at either end.
    const size_t stride = std::max<size_t>(1, among / 64);
    for (size_t low = 0; low <= among / 2; low += stride) {
      for (size_t cut = 0; low + cut <= among / 2; cut += stride) {
        const u64 first = places[low];
        const u64 last = places[among - 1 - cut];
        consider({first, last, 0, within(places, first, last), among}, last - first + 1,
                 within(distinct, first, last));
      }
    }
    for (u64 period = 2; period <= 1024 && 2 * period < extent_; period *= 2) {
      std::vector<u64> counts(period);
      for (const u64 place : places) ++counts[place & (period - 1)];
      const auto rest = static_cast<u64>(std::ranges::max_element(counts) - counts.begin());
      consider({rest, rest, period, counts[rest], among}, (extent_ - rest + period - 1) / period,
               std::ranges::count_if(distinct, [&](u64 place) { return (place & (period - 1)) == rest; }));
    }
    std::vector<std::pair<i64, u64>> top(std::min<size_t>(4, fullest.size()));
    std::ranges::partial_sort_copy(fullest, top);
    Cluster few{.among = among};
    for (const auto& [count, place] : top) {
      few.only.insert(std::ranges::upper_bound(few.only, place), place);
      few.first = few.only.front();
      few.last = few.only.back();
      few.members += static_cast<u64>(-count);
      if (few.only.size() > 1) consider(few, few.only.size(), few.only.size());
    }
  }

  // There are fewer than extent^2 ranges, and the best of them was taken.
  [[nodiscard]] std::optional<Cluster> found(size_t searches) const {
    const double tried = static_cast<double>(searches) * std::pow(static_cast<double>(extent_), 2);
    return best_.surprise > std::log(1000 * tried) ? std::optional(best_) : std::nullopt;
  }

 private:
  // The errors of one row often go together, so a few bad rows must not pass for the whole set.
  void consider(Cluster cluster, u64 indices, u64 occupied) {
    if (5 * occupied < 3 * std::min(indices, cluster.members)) return;
    cluster.expected = static_cast<double>(indices) / static_cast<double>(extent_);
    // Each index past the second was one more free choice.
    const auto choices = static_cast<double>(std::max<size_t>(2, cluster.only.size()) - 2);
    cluster.surprise = surprise_of(cluster) - (choices * std::log(static_cast<double>(extent_)));
    if (cluster.surprise > best_.surprise) best_ = std::move(cluster);
  }

  u64 extent_;
  Cluster best_;
};

// How many of the top suspects to look at: powers of 4, all, and those above the widest gap in the scores.
std::set<size_t> cuts_of(const std::vector<Suspects::Entry>& ranked) {
  std::set<size_t> cuts{ranked.size()};
  for (size_t cut = 4; cut < ranked.size(); cut *= 4) cuts.insert(cut);
  std::pair<double, size_t> widest{1, ranked.size()};
  for (size_t cut = 2; cut < ranked.size(); ++cut) {
    const double gap = ranked[cut - 1].score / ranked[cut].score;
    if (gap > widest.first) widest = {gap, cut};
  }
  cuts.insert(widest.second);
  return cuts;
}

}  // namespace

Json clusters_json(const Suspects& suspects, const Extents& shape) {
  const std::vector<Suspects::Entry> ranked = suspects.ranked();
  Json clusters = Json::array();
  if (ranked.empty()) return clusters;
  const std::set<size_t> cuts = cuts_of(ranked);
  std::vector<AxisSearch> searches(shape.begin(), shape.end());
  parallel_for(shape.size(), 1, [&](size_t axis) {
    const u64 stride = count_of({shape.begin() + static_cast<i64>(axis) + 1, shape.end()});
    std::vector<u64> places;
    for (const size_t cut : cuts) {
      const i64 sorted = std::ssize(places);
      while (places.size() < cut) places.push_back(ranked[places.size()].index / stride % shape[axis]);
      std::sort(places.begin() + sorted, places.end());
      std::ranges::inplace_merge(places, places.begin() + sorted);
      searches[axis].search(places);
    }
  });
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::optional<Cluster> found = searches[axis].found(cuts.size())) {
      clusters.push_back({{"axis", axis},
                          {"first", found->first},
                          {"last", found->last},
                          {"period", found->period == 0 ? Json() : Json(found->period)},
                          {"only", found->only.empty() ? Json() : Json(found->only)},
                          {"members", found->members},
                          {"among", found->among},
                          {"expected_share", found->expected}});
    }
  }
  return clusters;
}

}  // namespace ulplab
