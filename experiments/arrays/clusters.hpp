// Where an array's largest errors lie together: in a last row, in one tile, or at the edge of every tile.
#pragma once

#include "experiments/arrays/extents.hpp"

namespace ulplab {

// The elements with the highest scores. Which are kept does not depend on the order in which they come.
class Suspects {
 public:
  struct Entry {
    double score;
    u64 tie;
    u64 index;
  };

  // Among equal scores it keeps the lowest indices, or else a random few, which have no pattern of their own.
  Suspects(size_t most, bool lowest_first) : most_(most), lowest_first_(lowest_first) {}

  void add(double score, u64 index) {
    if (score >= floor_) [[unlikely]]
      enter(score, index);
  }
  void merge(const Suspects& other);

  // The highest first.
  [[nodiscard]] std::vector<Entry> ranked() const;

 private:
  void enter(double score, u64 index);

  size_t most_;
  bool lowest_first_;
  double floor_ = 0;
  std::vector<Entry> entries_;
};

inline constexpr size_t cluster_suspects = 1 << 14;

// For each axis, the set of its indices that holds the most surprising share of the top suspects, if chance
// would do as much less than once in a thousand arrays.
Json clusters_json(const Suspects& suspects, const Extents& shape);

}  // namespace ulplab
