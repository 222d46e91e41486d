// The window of an output on which changes to its reference are tried, and how well some values fit it.
#pragma once

#include "experiments/judge/causes/change.hpp"
#include "experiments/judge/problem.hpp"
#include "kernels/judge/known.hpp"

namespace ulplab::judge {

// The errors of each replay in turn.
using Replayed = std::array<std::vector<double>, graph::replay_count>;

Replayed replayed(const graph::Trial& trial, const Variant& variant, const Model& model, Values exact);

// The sums of a least-squares fit of one direction to a residual.
struct Projection {
  double along = 0;
  double squares = 0;

  [[nodiscard]] double amplitude() const { return squares > 0 ? along / squares : 0; }
  [[nodiscard]] double removed() const { return along * amplitude(); }
};

// An element's unit is the spread of its error, last rounding included, and errors are weighed in those.
class Sample {
 public:
  // The reference must outlive it.
  Sample(const Written& written, const Subject& subject, Extents its_shape, Window its_window,
         const Model& its_model);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() = default;

  // One of these gives the units. The second also finds the part that fails.
  void take_spreads(Values spreads);
  void run_replays();

  [[nodiscard]] size_t size() const { return got.size(); }
  [[nodiscard]] size_t width() const { return std::min<size_t>(width_of(shape), size()); }

  // With `local`, the truth stands for the values outside the part that fails.
  [[nodiscard]] bool counts(size_t i, bool local) const { return !local || part[i]; }
  void confine(std::vector<double>& values) const;

  // In its unit, or 0 if it is not finite.
  [[nodiscard]] double weighed(size_t i, double difference) const {
    return is_finite(difference) ? std::clamp(difference / units[i], -0x1p200, 0x1p200) : 0;
  }

  // The squared distance of the output from the value, once that is rounded as the output is.
  [[nodiscard]] double misfit(size_t i, double value) const;
  [[nodiscard]] double misfit(Values values, bool local) const;

  [[nodiscard]] Projection project(Values direction, Values from, bool local) const;

  // The RMS of `along`, for the results of conforming kernels with these errors.
  [[nodiscard]] double chance_spread(Values direction, const Replayed& of, bool local) const;

  // In nats: how unlikely it is that values which have nothing to do with the fault fit this much better than
  // those `before`. Each fitted parameter can fit one element, and equal elements count once.
  [[nodiscard]] double evidence(Values before, Values values, size_t parameters) const;

  // The same, of a change that reaches each of so many rows through one number, and so counts once in each.
  [[nodiscard]] double evidence_by_rows(Values before, Values values, size_t parameters, size_t rows) const;

  // Such as "rows 16 to 31 and column 5".
  [[nodiscard]] std::string part_text() const;

  graph::Trial trial;
  Outline outline;
  Extents shape;  // Of the whole output.
  Window window;
  Model model;
  Format format;
  std::vector<double> got;
  std::vector<double> truth;
  std::vector<double> units;
  Replayed errors;           // Of its own replays.
  std::vector<bool> part;    // Empty unless the failures keep to some rows, columns or tile.
  double failing_share = 0;  // Of the elements, those that are off by over three units.
  bool has_wrong_specials = false;
  std::span<const u64> worst;  // Of the whole output's elements.

 private:
  void find_part(const std::vector<bool>& failing);

  double farthest_;                    // In units.
  std::vector<Extents> part_indices_;  // By axis; none where it has all of the window's.
  std::optional<Window> part_run_;     // In their place.
};

}  // namespace ulplab::judge
