// Rows, tiles and the whole of an output. Together, elements show an error that each alone would hide.
#pragma once

#include <vector>

#include "experiments/judge/heat.hpp"
#include "kernels/judge/group_sums.hpp"

namespace ulplab::judge {

struct Group {
  const char* kind = "whole";  // Or "row", or "tile".
  u64 first = 0;               // Its first element.
  double spreads = 0;          // The RMS of its errors, beyond the last rounding, in spreads.
  double allowed = 1;

  [[nodiscard]] double share() const { return spreads / allowed; }
};

// A tile is one segment wide, and as many rows high.
class Groups {
 public:
  Groups(u64 count, u64 width);

  // Windows must come in order. Without replays' figures they are tested only for power.
  void add(Segments segments, const WindowSums& sums);

  // These are whole once the last window has been added.
  [[nodiscard]] const Group& worst() const { return worst_; }
  [[nodiscard]] const Group& whole() const { return all_; }

  // Of the rows and tiles that fail.
  [[nodiscard]] const Heat& heat() const { return heat_; }

  // The largest mean limit of a group, among those where it reaches the group's own truth.
  [[nodiscard]] double blind_limit() const { return blind_limit_; }
  [[nodiscard]] const Group& blindest() const { return blindest_; }

 private:
  void close(GroupSums& sums, const char* kind, u64 first);

  u64 rows_;
  u64 width_;
  double element_factor_;
  Heat heat_;
  GroupSums row_;
  std::vector<GroupSums> tiles_;
  GroupSums whole_;
  Group worst_;
  Group all_;
  Group blindest_;
  double blind_limit_ = 0;
};

}  // namespace ulplab::judge
