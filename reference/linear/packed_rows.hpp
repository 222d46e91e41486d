// A panel's pivot rows, laid out for the update of the rows below, which is nearly all the work of an
// elimination in binary64. Private to reference/.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "lab/vectors.hpp"

namespace ulplab::reference {

class PackedRows {
 public:
  using Row = std::vector<double>;

  static constexpr size_t depth = 32;   // The pivot rows.
  static constexpr size_t height = 16;  // The rows that are updated together.

  // From the column `begin` on.
  PackedRows(std::span<const Row> rows, size_t begin)
      : begin_(begin), strips_((rows[0].size() - begin) / width) {
    for (size_t s = 0; s < strips_.size(); ++s) {
      for (size_t k = 0; k < depth; ++k)
        std::copy_n(&rows[k][begin + (s * width)], width, strips_[s][k].begin());
    }
  }

  // Their multipliers start at the column `first`. Returns the column up to which it has updated them. It
  // leaves rows with a zero multiplier alone, since passing those over is quicker.
  [[nodiscard]] size_t subtract_from(std::span<Row> rows, size_t first) const {
    const auto is_sparse = [&](const Row& row) {
      return std::count(&row[first], &row[first] + depth, 0) > 0;
    };
    if (rows.size() < height || std::ranges::any_of(rows, is_sparse)) return begin_;
    vectorized([&] {
      for (size_t i = 0; i < height; i += together) {
        for (size_t s = 0; s < strips_.size(); ++s)
          subtract_strip(&rows[i], first, begin_ + (s * width), strips_[s]);
      }
    });
    return begin_ + (strips_.size() * width);
  }

 private:
  // A tile of 4 by 8 fills half of AVX2's registers.
  static constexpr size_t together = 4;
  static constexpr size_t width = 8;
  using Strip = std::array<std::array<double, width>, depth>;

  static void subtract_strip(Row* rows, size_t first, size_t column, const Strip& strip) {
    using Four = double __attribute__((vector_size(32)));
    Four tile[together][2];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the attribute.
    const auto at = [&](size_t e) { return &rows[e / 2][column + (4 * (e % 2))]; };
    for (size_t e = 0; e < 2 * together; ++e) std::memcpy(&tile[e / 2][e % 2], at(e), sizeof(Four));
    for (size_t k = 0; k < depth; ++k) {
      for (size_t e = 0; e < 2 * together; ++e) {
        Four pivots;
        std::memcpy(&pivots, &strip[k][4 * (e % 2)], sizeof(Four));
        tile[e / 2][e % 2] -= rows[e / 2][first + k] * pivots;
      }
    }
    for (size_t e = 0; e < 2 * together; ++e) std::memcpy(at(e), &tile[e / 2][e % 2], sizeof(Four));
  }

  size_t begin_;
  std::vector<Strip> strips_;
};

}  // namespace ulplab::reference
