// A coarse map of an output, with the largest error over its limit in each cell where something fails.
#pragma once

#include "lab/record.hpp"

namespace ulplab::judge {

// The output's rows go down. It merges in any order, and takes no memory until something is added.
class Heat {
 public:
  Heat(u64 count, u64 width) : height_(count / width), width_(width) {}

  // Of the block of so many rows and columns that starts at this element.
  void add(u64 first, u64 rows, u64 columns, double share);
  void add(u64 index, double share) { add(index, 1, 1, share); }
  void merge(const Heat& other);

  // A list for each line of cells, to three digits.
  [[nodiscard]] Json json() const;

 private:
  [[nodiscard]] u64 lines() const { return std::min<u64>(height_, 16); }
  [[nodiscard]] u64 across() const { return std::min<u64>(width_, 64); }

  u64 height_;
  u64 width_;
  std::vector<double> cells_;
};

}  // namespace ulplab::judge
