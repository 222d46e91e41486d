// The elements with the highest scores. Which are kept does not depend on the order in which they come.
#pragma once

#include <vector>

#include "lab/random.hpp"

namespace ulplab {

class Suspects {
 public:
  struct Entry {
    double score;
    u64 tie;
    u64 index;

    // It outranks the other.
    ULPLAB_HD bool operator<(const Entry& other) const {
      return score > other.score || (score == other.score && tie < other.tie);
    }
  };

  // Among equal scores it keeps the lowest indices, or else a random few, which have no pattern of their own.
  Suspects(size_t most, bool lowest_first) : most_(most), lowest_first_(lowest_first) {}

  ULPLAB_HD static Entry entry(double score, u64 index, bool lowest_first) {
    return {score, lowest_first ? index : random_bits(0, index), index};
  }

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

// So many are searched for clusters.
inline constexpr size_t cluster_suspects = 1 << 14;

}  // namespace ulplab
