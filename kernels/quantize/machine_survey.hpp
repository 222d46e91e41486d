// The passes over a tensor, on any machine. Each row is cut into cells, of which every block is made. Sums go
// through a tree whose shape depends on the count alone, so their bits do not depend on the machine.
#pragma once

#include "kernels/device/machine.hpp"
#include "kernels/quantize/survey.hpp"

namespace ulplab::quantize {

inline constexpr u64 cell_size = 16;

// A task takes this many items, each this far from the last, so that a warp reads neighbours.
inline constexpr u64 fan = 32;

template <class Total, class Visit>
struct Fold {
  Visit visit;
  u64 count;
  Total* totals;

  ULPLAB_HD void operator()(size_t /*row*/, size_t task) const {
    Total total;
    const u64 first = (task / fan * fan * fan) + (task % fan);
    for (u64 item = first; item < smaller(count, first + (fan * fan)); item += fan) visit(item, total);
    totals[task] = total;
  }
};

template <class Total>
struct Merge {
  const Total* from;
  ULPLAB_HD void operator()(u64 item, Total& total) const { total.merge(from[item]); }
};

struct Cells {
  Elements elements;
  bool is_bf16;
  u64 columns;
  u64 across;

  // Calls visit(index, word, value).
  template <class Visit>
  ULPLAB_HD void each_in(u64 cell, const Visit& visit) const {
    const u64 column = cell % across * cell_size;
    const u64 first = (cell / across * columns) + column;
    for (u64 index = first; index < first + smaller(columns - column, u64{cell_size}); ++index) {
      const u64 word = elements.word(index);
      visit(index, word, is_bf16 ? decode(copy_of<f32>(), word << 16) : elements.value_of(word));
    }
  }
};

struct TakeCensus {
  Cells cells;
  double* maxima;

  ULPLAB_HD void operator()(u64 cell, Census& total) const {
    Census own;
    cells.each_in(cell, [&](u64 index, u64 word, double x) {
      own.merge({size_of(x), is_finite(size_of(x)) ? magnitude(x) : 0,
                 random_bits(cells.elements.array_word(word), index)});
    });
    maxima[cell] = own.largest;
    total.merge(own);
  }
};

// From a matrix of maxima to that of its blocks.
struct Shrink {
  Blocks blocks;
  const double* from;
  double* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t block) const {
    const u64 down = block / blocks.across();
    const u64 top = down % blocks.per_matrix() * blocks.block_rows;
    const u64 left = block % blocks.across() * blocks.block_columns;
    const double* const matrix = from + (down / blocks.per_matrix() * blocks.rows * blocks.columns);
    double most = 0;
    for (u64 row = top; row < smaller(blocks.rows, top + blocks.block_rows); ++row) {
      for (u64 column = left; column < smaller(blocks.columns, left + blocks.block_columns); ++column)
        most = larger(most, matrix[(row * blocks.columns) + column]);
    }
    to[block] = most;
  }
};

struct CountBlocks {
  const double* maxima;
  ULPLAB_HD void operator()(u64 block, BlockCounts& total) const {
    total.merge({static_cast<u64>(maxima[block] == 0), static_cast<u64>(!is_finite(maxima[block]))});
  }
};

struct MeasureCell {
  Cells cells;
  Blocks blocks;
  Quantizer quantizer;
  double per_unit;
  const double* maxima;
  double* results;

  ULPLAB_HD void operator()(u64 cell, Losses& total) const {
    const double scale =
        quantizer.scale_for(maxima[blocks.holding(cell / cells.across, cell % cells.across * cell_size)]);
    cells.each_in(cell, [&](u64 index, u64 /*word*/, double x) {
      const double quotient = quantizer.quotient(x, scale);
      const double result = quantizer.value_of(saturated(quantizer.element, quotient), scale);
      total.add_quotient(quotient, quantizer.element);
      total.add(index, x, result, per_unit);
      if (results != nullptr) results[index] = result;
    });
  }
};

template <Machine M>
class MachineSurvey final : public Survey {
 public:
  // The tensor must be in the machine's memory.
  explicit MachineSurvey(Tensor tensor)
      : tensor_(std::move(tensor)),
        axes_(std::span<const Axis>(tensor_.axes())),
        blocks_(blocks_of(tensor_.shape, schemes[0])),
        cells_{{tensor_, {axes_.data(), axes_.size()}},
               tensor_.format == bf16,
               blocks_.columns,
               (blocks_.columns + cell_size - 1) / cell_size},
        cell_maxima_(blocks_.matrices * blocks_.rows * cells_.across) {
    census = fold<Census>(cell_maxima_.size(), TakeCensus{cells_, cell_maxima_.data()});
  }

  BlockCounts choose(const Scheme& scheme) override {
    blocks_ = blocks_of(tensor_.shape, scheme);
    maxima_ = cell_maxima_.data();
    Blocks matrix{blocks_.matrices, blocks_.rows, cells_.across};
    size_t turn = 0;
    const auto shrink = [&](u64 rows, u64 columns) {
      matrix.block_rows = rows;
      matrix.block_columns = columns;
      auto* const to = arena_.template at<double>(2 + (turn++ % 2), matrix.count());
      M::each(1, matrix.count(), rows * columns, Shrink{matrix, maxima_, to});
      maxima_ = to;
      matrix = {matrix.matrices, matrix.per_matrix(), matrix.across()};
    };
    if (scheme.rows == whole) matrix = {1, 1, cell_maxima_.size()};
    if (scheme.columns > cell_size) shrink(1, scheme.columns / cell_size);
    while (scheme.columns == whole && matrix.columns > 1) shrink(1, cell_size);
    if (scheme.rows > 1) shrink(scheme.rows, 1);
    return fold<BlockCounts>(blocks_.count(), CountBlocks{maxima_});
  }

  [[nodiscard]] std::vector<double> maxima() const override {
    std::vector<double> all(blocks_.count());
    M::fetch(maxima_, std::span(all));
    return all;
  }

  Losses measure(const Quantizer& quantizer, std::span<double> results) override {
    double* const there =
        results.empty() || M::is_host ? results.data() : arena_.template at<double>(4, results.size());
    const auto losses = fold<Losses>(
        cell_maxima_.size(), MeasureCell{cells_, blocks_, quantizer, 1 / census.unit(), maxima_, there});
    if (there != results.data()) M::fetch(static_cast<const double*>(there), results);
    return losses;
  }

 private:
  template <class Total, class Visit>
  Total fold(u64 count, const Visit& visit, size_t level = 0) {
    if constexpr (std::is_same_v<Visit, Merge<Total>>) {
      if (count <= fan) {
        std::array<Total, fan> last;
        M::fetch(visit.from, std::span(last.data(), count));
        for (u64 k = 1; k < count; ++k) last[0].merge(last[k]);
        return last[0];
      }
    }
    const u64 tasks = (count + (fan * fan) - 1) / (fan * fan) * fan;
    auto* const totals = arena_.template at<Total>(level % 2, tasks);
    // An element costs about four multiply-adds of a product.
    M::each(1, tasks, 4 * fan * cell_size, Fold<Total, Visit>{visit, count, totals});
    return fold<Total>(tasks, Merge<Total>{totals}, level + 1);
  }

  Tensor tensor_;
  typename M::template Buffer<Axis> axes_;
  Blocks blocks_;
  Cells cells_;
  typename M::template Buffer<double> cell_maxima_;
  const double* maxima_ = nullptr;
  Arena<M> arena_;  // Two blocks for a fold's levels, two for those of the maxima, and one for results.
};

}  // namespace ulplab::quantize
