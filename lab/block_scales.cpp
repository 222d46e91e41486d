#include "lab/block_scales.hpp"

#include <algorithm>
#include <bit>

namespace ulplab {

std::optional<Extents> block_of(const Extents& array, const Extents& scales) {
  if (array.size() != scales.size()) return std::nullopt;
  Extents block;
  Extents partial;  // Its extents that are neither 1 nor the whole.
  for (size_t axis = 0; axis < array.size(); ++axis) {
    const u64 extent = array[axis];
    const u64 count = scales[axis];
    const u64 power = std::bit_ceil((extent + count - 1) / count);
    // Blocks of 2 to 8 with a short one at the end would fit nearly any wrong shape.
    const bool by_power = count > 1 && power >= 16 && (extent + power - 1) / power == count;
    if (!by_power && extent % count != 0) return std::nullopt;
    block.push_back(by_power ? power : extent / count);
    if (count > 1 && count < extent) partial.push_back(block.back());
  }
  // Transposed scales often fit blocks such as 4 by 8.
  const bool is_odd =
      partial.size() > 1 && std::ranges::min(partial) < std::min<u64>(16, std::ranges::max(partial));
  return is_odd ? std::nullopt : std::optional(block);
}

}  // namespace ulplab
