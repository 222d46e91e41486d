// What the rows and tiles of a window add up to, on either device.
#pragma once

#include <array>
#include <vector>

#include "kernels/device/machine.hpp"
#include "kernels/graph/evaluator.hpp"
#include "kernels/graph/operand.hpp"

namespace ulplab::judge {

// Over some elements. Sizes are scaled down, so that their sums cannot overflow.
struct GroupSums {
  static constexpr double scale = 0x1p-40;

  double count = 0;
  double noisy = 0;                                   // Those with a spread,
  double squares = 0;                                 // and the sum of their (excess / spread)^2.
  std::array<float, graph::replay_count> replayed{};  // The same of each replay.
  double nonzero = 0;                                 // Those whose truth is finite and not 0,
  double truths = 0;                                  // and the sum of its sizes.
  double spreads = 0;
  double limits = 0;

  ULPLAB_HD void merge(const GroupSums& other) {
    count += other.count;
    noisy += other.noisy;
    squares += other.squares;
    for (size_t k = 0; k < graph::replay_count; ++k) replayed[k] += other.replayed[k];
    nonzero += other.nonzero;
    truths += other.truths;
    spreads += other.spreads;
    limits += other.limits;
  }
};

// A window is whole rows, or starts at a segment of one. Its segments lie in rows and columns.
struct Segments {
  static constexpr u64 size = graph::segment_size;

  Segments(graph::Window window, u64 row_length)
      : top(window.first / row_length),
        left(window.first % row_length / size),
        width(smaller(row_length, window.count)),
        rows(graph::pieces_of(window.count, row_length)),
        columns(graph::pieces_of(width, size)) {}

  [[nodiscard]] ULPLAB_HD u64 count() const { return rows * columns; }

  // A run is up to `size` segments of a row, and a band is the rows of a tile.
  [[nodiscard]] ULPLAB_HD u64 runs() const { return graph::pieces_of(columns, size); }
  [[nodiscard]] ULPLAB_HD u64 bands() const { return graph::pieces_of((top % size) + rows, size); }
  [[nodiscard]] ULPLAB_HD u64 band_start(u64 band) const {
    return band == 0 ? 0 : smaller(rows, (band * size) - (top % size));
  }

  u64 top;   // The output's row where it starts,
  u64 left;  // and the segment in that row.
  u64 width;
  u64 rows;
  u64 columns;
};

struct SumRuns {
  Segments segments;
  const GroupSums* from;
  GroupSums* to;

  ULPLAB_HD void operator()(size_t row, size_t run) const {
    GroupSums sums;
    for (u64 k = run * Segments::size; k < smaller(segments.columns, (run + 1) * Segments::size); ++k)
      sums.merge(from[(row * segments.columns) + k]);
    to[(row * segments.runs()) + run] = sums;
  }
};

struct SumTiles {
  Segments segments;
  const GroupSums* from;
  GroupSums* to;

  ULPLAB_HD void operator()(size_t band, size_t column) const {
    GroupSums sums;
    for (u64 row = segments.band_start(band); row < segments.band_start(band + 1); ++row)
      sums.merge(from[(row * segments.columns) + column]);
    to[(band * segments.columns) + column] = sums;
  }
};

// Each in C order. A tile has only its rows that are in the window.
struct WindowSums {
  std::vector<GroupSums> runs;
  std::vector<GroupSums> tiles;
};

template <Machine M>
WindowSums window_sums(Segments segments, const GroupSums* from) {
  constexpr size_t cost = 16 * Segments::size;
  const size_t runs = segments.rows * segments.runs();
  const size_t tiles = segments.bands() * segments.columns;
  const typename M::template Buffer<GroupSums> sums(larger(runs, tiles));
  M::each(segments.rows, segments.runs(), cost, SumRuns{segments, from, sums.data()});
  WindowSums found{sums.first(runs)};
  M::each(segments.bands(), segments.columns, cost, SumTiles{segments, from, sums.data()});
  found.tiles = sums.first(tiles);
  return found;
}

}  // namespace ulplab::judge
