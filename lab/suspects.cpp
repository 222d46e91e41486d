#include "lab/suspects.hpp"

#include <algorithm>
#include <functional>

namespace ulplab {

void Suspects::enter(double score, u64 index) {
  entries_.push_back(entry(score, index, lowest_first_));
  if (entries_.size() < (2 * most_) + 256) return;
  std::ranges::nth_element(entries_, entries_.begin() + static_cast<i64>(most_) - 1, std::less());
  entries_.resize(most_);
  floor_ = entries_.back().score;
}

void Suspects::merge(const Suspects& other) {
  for (const Entry& entry : other.entries_) add(entry.score, entry.index);
}

std::vector<Suspects::Entry> Suspects::ranked() const {
  std::vector<Entry> ranked = entries_;
  if (!std::ranges::is_sorted(ranked, std::less())) std::ranges::sort(ranked, std::less());
  ranked.resize(std::min(ranked.size(), most_));
  return ranked;
}

}  // namespace ulplab
