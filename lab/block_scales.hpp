// Which elements of an array share a scale, and where the scales lie.
#pragma once

#include "lab/tensor.hpp"

namespace ulplab {

// The extents of a block, for scales of the array's rank. Along an axis it is the whole; a power of two, and
// then the last block may be short; or else a divisor. Nothing if the scales fit no block that anyone uses.
std::optional<Extents> block_of(const Extents& array, const Extents& scales);

// cuBLAS keeps a matrix of scales in tiles of 128 rows by 4 columns, and pads it to whole tiles.
struct Swizzle {
  u64 rows;
  u64 columns;

  [[nodiscard]] u64 padded_rows() const { return (rows + 127) / 128 * 128; }
  [[nodiscard]] u64 padded_columns() const { return (columns + 3) / 4 * 4; }
  [[nodiscard]] u64 size() const { return padded_rows() * padded_columns(); }

  [[nodiscard]] u64 place(u64 row, u64 column) const {
    return (row / 128 * 128 * padded_columns()) + (column / 4 * 512) + (row % 32 * 16) +
           (row % 128 / 32 * 4) + (column % 4);
  }

  // The row and the column that lie there, which may be padding.
  [[nodiscard]] std::pair<u64, u64> at(u64 place) const {
    const u64 tile = place / 512;
    const u64 across = padded_columns() / 4;
    return {(tile / across * 128) + (place % 16 / 4 * 32) + (place % 512 / 16),
            (tile % across * 4) + (place % 4)};
  }
};

}  // namespace ulplab
