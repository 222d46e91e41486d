// Run, screen, decide: the statistics of a subject over a growing set of tiles.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "experiments/math/true_function.hpp"
#include "kernels/math/engine.hpp"
#include "lab/ranks.hpp"
#include "lab/record.hpp"

namespace ulplab::math {

// Indices of tiles.
using Selection = std::vector<size_t>;

// MPFR's judgement of the subject at one input.
struct Finding {
  Point point;
  Witness witness;
  ByMeasure<double> errors;
  bool decided = false;  // If not, the witness and the errors mean nothing.
};

// Keeps the one with the larger error, or else the lower bit pattern. Not all results enter the maxima.
void keep_worse(std::optional<Finding>& worst, const Finding& other, Measure measure,
                const Criteria& criteria);

class Sweep {
 public:
  Sweep(Engine& engine, TrueFunction truth, u64 confirm_limit, std::function<void(double)> progress,
        Ranks& ranks = Ranks::alone());

  // Screens the boxes, audits the screen, and gives what it leaves open to MPFR while the limit lasts.
  void add(std::span<const Box> boxes, u64 key);

  // The same, once and last, for what a search found. These enter the maxima and the verdicts, but no count.
  void add_found(std::span<const Point> points);

  // Without those.
  [[nodiscard]] Selection counted(Selection tiles) const {
    std::erase_if(tiles, [&](size_t tile) { return tile >= first_found_; });
    return tiles;
  }

  // A small sweep of the same subject, over parts of this one's tiles.
  [[nodiscard]] Sweep again(std::span<const Tile> tiles) const;

  // Of inputs that input() or contenders() gave.
  [[nodiscard]] std::vector<Finding> examine(std::span<const Tile> inputs) const;

  // The inputs of these tiles whose error may exceed the threshold; nothing if there are more than `most`.
  [[nodiscard]] std::optional<std::vector<Tile>> contenders(const Selection& tiles, Measure measure,
                                                            double threshold, size_t most) const;

  // The tiles whose first input has the property.
  [[nodiscard]] Selection select(const std::function<bool(double x, double y)>& wanted) const;

  [[nodiscard]] Selection every_tile() const {
    return select([](double /*x*/, double /*y*/) { return true; });
  }

  // As a tile of its own, which knows its place in the sweep.
  [[nodiscard]] Tile input(size_t tile, u64 offset) const { return tiles_[tile].part(offset); }
  [[nodiscard]] Point point(size_t tile, u64 offset) const { return input(tile, offset).front(); }
  [[nodiscard]] u64 size() const { return tiles_.empty() ? 0 : tiles_.back().slot + tiles_.back().count; }
  [[nodiscard]] const Scan& scan(size_t tile) const { return reports_[tile].scan; }
  [[nodiscard]] const std::vector<Tile>& tiles() const { return tiles_; }
  [[nodiscard]] const std::vector<TileReport>& reports() const { return reports_; }
  [[nodiscard]] const Criteria& criteria() const { return truth_.criteria; }
  // The worst input that `examine` has seen in full, for whatever purpose.
  [[nodiscard]] const std::optional<Finding>& worst_examined(Measure measure) const {
    return worst_examined_[measure];
  }
  [[nodiscard]] u64 confirmations_left() const { return confirm_limit_ - std::min(spent_, confirm_limit_); }
  [[nodiscard]] u64 confirmed() const { return confirmed_; }
  [[nodiscard]] u64 audited() const { return audited_; }

 private:
  [[nodiscard]] std::array<double, 2> arguments(Point point) const;
  void screen(std::span<const Tile> tiles, bool audited);
  [[nodiscard]] std::optional<std::vector<Case>> rescreen(const Selection& tiles, Focus focus) const;
  void audit(size_t first_tile);
  void confirm_in_groups(size_t first_tile);
  void confirm(std::vector<Case> cases);
  void drop_hopeless(std::vector<Case>& cases);
  std::vector<std::optional<Outcome>> decide(std::span<const Case> all);

  Engine* engine_;
  TrueFunction truth_;
  u64 confirm_limit_;
  std::function<void(double)> progress_;
  Ranks* ranks_;
  size_t first_found_ = ~size_t{0};
  std::vector<Tile> tiles_;
  std::vector<TileReport> reports_;
  u64 confirmed_ = 0;
  u64 spent_ = 0;  // Of the limit. A decision that needs many bits counts as several.
  u64 audited_ = 0;
  mutable ByMeasure<std::optional<Finding>> worst_examined_;
};

Selection tiles_in(const Sweep& sweep, const Domain& domain);

}  // namespace ulplab::math
