#include "kernels/lu/host_factor.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::lu {
namespace {

// row[j] -= multiplier * pivot_row[j], for j in [begin, end).
template <class T>
void eliminate(T* __restrict row, T multiplier, const T* __restrict pivot_row, size_t begin, size_t end) {
  for (size_t j = begin; j < end; ++j) row[j] = fused(-multiplier, pivot_row[j], row[j]);
}

// The first of the largest values, whose place is its index. `begin` must be below `end`.
template <class T>
Candidate<T> largest(const T* values, size_t stride, u32 begin, u32 end) {
  WordOf<T> size = 0;
  for (size_t i = begin; i < end; ++i) size = std::max(size, size_bits(values[i * stride]));
  while (size_bits(values[begin * stride]) != size) ++begin;
  return {size, begin};
}

// Calls body(i) for rows [begin, end), on several threads if each of them costs `work` operations.
template <class Body>
void for_rows(size_t begin, size_t end, size_t work, const Body& body) {
  const auto piece = [&](size_t from, size_t to) {
    vectorized([&] {
      for (size_t i = begin + from; i < begin + to; ++i) body(i);
    });
  };
  parallel_chunks(end - begin, piece, 1 + ((size_t{1} << 17) / (work + 1)));
}

// The rows that partial pivoting takes from these, on the panel that starts at column `first`.
template <class T>
std::vector<u32> match(Square<T> a, u32 first, std::span<const u32> entrants) {
  std::vector<u32> rows(entrants.begin(), entrants.end());
  const auto count = static_cast<u32>(rows.size());
  const u32 steps = std::min(count, panel_width);
  std::vector<T> copy(size_t{steps} * count);
  const Square<T> columns{copy.data(), steps, count};
  for (u32 i = 0; i < count; ++i) {
    for (u32 j = 0; j < steps; ++j) columns[j][i] = a[rows[i]][first + j];
  }
  vectorized([&] {
    for (u32 k = 0; k < steps; ++k) {
      const u32 p = largest(columns[k], 1, k, count).place;
      std::swap(rows[k], rows[p]);
      for (u32 j = k; j < steps; ++j) std::swap(columns[j][k], columns[j][p]);
      for (u32 i = k + 1; i < count; ++i) columns[k][i] = match_multiplier(columns[k][i], columns[k][k]);
      for (u32 j = k + 1; j < steps; ++j) eliminate(columns[j], columns[j][k], columns[k], k + 1, count);
    }
  });
  rows.resize(steps);
  return rows;
}

// Partial pivoting is a tournament of one match.
template <class T>
std::vector<u32> winners(Square<T> a, u32 first, Pivoting pivoting) {
  std::vector<u32> rows(a.n - first);
  std::iota(rows.begin(), rows.end(), first);
  while (pivoting == Pivoting::tournament && rows.size() > match_rows) {
    std::vector<std::vector<u32>> round((rows.size() + match_rows - 1) / match_rows);
    const auto play = [&](size_t begin, size_t end) {
      round[begin / match_rows] = match(a, first, std::span(rows).subspan(begin, end - begin));
    };
    parallel_chunks(rows.size(), play, match_rows);
    rows.clear();
    for (const std::vector<u32>& won : round) rows.insert(rows.end(), won.begin(), won.end());
  }
  return match(a, first, rows);
}

// A panel's updates to a tile that stays in registers. `packed` is the panel's rows of U above the tile.
constexpr size_t tile_rows = 4;
template <class T>
constexpr size_t tile_columns = 64 / sizeof(T);

template <class T>
void update_tile(Square<T> a, u32 first, size_t row, size_t column, const T* packed) {
  std::array<std::array<T, tile_columns<T>>, tile_rows> tile;
  for (size_t r = 0; r < tile_rows; ++r) std::copy_n(a[row + r] + column, tile_columns<T>, tile[r].begin());
  for (size_t k = 0; k < panel_width; ++k, packed += tile_columns<T>) {
    for (size_t r = 0; r < tile_rows; ++r) {
      const T multiplier = a[row + r][first + k];
#pragma omp simd
      for (size_t c = 0; c < tile_columns<T>; ++c) tile[r][c] = fused(-multiplier, packed[c], tile[r][c]);
    }
  }
  for (size_t r = 0; r < tile_rows; ++r) std::ranges::copy(tile[r], a[row + r] + column);
}

template <class T>
void update_trailing(Square<T> a, u32 first) {
  const size_t next = first + panel_width;
  std::vector<T> packed;
  for (size_t j = next; j < a.n; j += tile_columns<T>) {
    for (size_t k = first; k < next; ++k) packed.insert(packed.end(), a[k] + j, a[k] + j + tile_columns<T>);
  }
  for_rows(next / tile_rows, (a.n + tile_rows - 1) / tile_rows, packed.size() / 2, [&](size_t strip) {
    for (size_t j = next; j < a.n; j += tile_columns<T>)
      update_tile(a, first, strip * tile_rows, j, &packed[(j - next) * panel_width]);
  });
}

template <class T>
void factor_by_panels(Square<T> a, Pivoting pivoting, std::vector<u32>& row_swaps) {
  for (u32 first = 0; first < a.n; first += panel_width) {
    const u32 next = std::min(a.n, first + panel_width);
    std::vector<u32> places = pivoting == Pivoting::none ? std::vector<u32>() : winners(a, first, pivoting);
    for (u32 k = first; k < first + places.size(); ++k) {
      const u32 p = row_swaps[k] = places[k - first];
      if (p != k) std::swap_ranges(a[k], a[k] + a.n, a[p]);
      for (u32& place : places) place = after_swap(place, k, p);
    }
    const auto reduce = [&](size_t i, size_t end) {
      for (size_t k = first; k < std::min<size_t>(i, next); ++k)
        eliminate(a[i], a[i][k] /= a[k][k], a[k], k + 1, end);
    };
    vectorized([&] {
      for (size_t i = first; i < next; ++i) reduce(i, a.n);
    });
    if (next == a.n) break;
    for_rows(next, a.n, panel_width * panel_width, [&](size_t i) { reduce(i, next); });
    update_trailing(a, first);
  }
}

template <class T>
std::pair<u32, u32> rook_pivot(Square<T> a, u32 k) {
  const Candidate<T> start = largest(a[0] + k, a.stride, k, a.n);
  std::pair at(start.place, k);
  WordOf<T> size = start.size;
  for (bool along_row = true;; along_row = !along_row) {
    const Candidate<T> next =
        along_row ? largest(a[at.first], 1, k, a.n) : largest(a[0] + at.second, a.stride, k, a.n);
    if (next.size <= size) return at;
    size = next.size;
    (along_row ? at.second : at.first) = next.place;
  }
}

// These searches may look anywhere in what is left, so every step updates all of it.
template <class T>
void factor_by_steps(Square<T> a, bool complete, std::vector<u32>& row_swaps,
                     std::vector<u32>& column_swaps) {
  std::vector<WordOf<T>> row_peaks(a.n);
  const auto note_peak = [&](size_t i, u32 from) {
    WordOf<T> size = 0;
    for (size_t j = from; complete && j < a.n; ++j) size = std::max(size, size_bits(a[i][j]));
    row_peaks[i] = size;
  };
  for_rows(0, a.n, a.n, [&](size_t i) { note_peak(i, 0); });
  for (u32 k = 0; k < a.n; ++k) {
    const auto top =
        static_cast<u32>(std::max_element(row_peaks.begin() + k, row_peaks.end()) - row_peaks.begin());
    const auto [p, q] = complete ? std::pair(top, largest(a[top], 1, k, a.n).place) : rook_pivot(a, k);
    row_swaps[k] = p;
    column_swaps[k] = q;
    if (p != k) std::swap_ranges(a[k], a[k] + a.n, a[p]);
    for (size_t i = 0; i < a.n && q != k; ++i) std::swap(a[i][k], a[i][q]);
    for_rows(k + 1, a.n, a.n - k, [&](size_t i) {
      eliminate(a[i], a[i][k] /= a[k][k], a[k], k + 1, a.n);
      note_peak(i, k + 1);
    });
  }
}

}  // namespace

template <class T>
void host_factor(Square<T> a, Pivoting pivoting, std::vector<u32>& row_swaps,
                 std::vector<u32>& column_swaps) {
  if (pivoting == Pivoting::rook || pivoting == Pivoting::complete) {
    factor_by_steps(a, pivoting == Pivoting::complete, row_swaps, column_swaps);
  } else {
    factor_by_panels(a, pivoting, row_swaps);
  }
}

template void host_factor(Square<float>, Pivoting, std::vector<u32>&, std::vector<u32>&);
template void host_factor(Square<double>, Pivoting, std::vector<u32>&, std::vector<u32>&);

}  // namespace ulplab::lu
