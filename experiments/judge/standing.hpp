// An output against the limits of one grade, gathered a part at a time.
#pragma once

#include "experiments/judge/groups.hpp"
#include "experiments/judge/limits.hpp"
#include "experiments/judge/truth.hpp"
#include "experiments/measure/tolerance.hpp"
#include "lab/suspects.hpp"

namespace ulplab::judge {

// What some result, such as a recipe's, shows.
struct Showing {
  Envelope errors;
  double max_ulp = 0;
  double max_abs = 0;
  double share = 0;  // Of the allowed error.

  void add(Format format, const Known& known, double error) {
    errors.add(magnitude(known.truth.high), error);
    max_ulp = larger(max_ulp, error / ulp(format, known.truth.high));
    max_abs = larger(max_abs, error);
  }
};

// Merges in any order, and is a LimitPass's sink.
struct ElementTally : ElementCounts {
  ElementTally(std::optional<Tolerance> given, Heat blank) : heat(std::move(blank)) {
    envelopes.fill(Envelope(given));
  }

  std::array<Envelope, series_count> envelopes;
  Suspects suspects{cluster_suspects, false};
  Heat heat;

  void point(Series series, double size, double error) { envelopes[series].add(size, error); }
  void suspect(u64 index, double share) {
    suspects.add(share, index);
    heat.add(index, share);
  }
  void merge(const ElementTally& other);
};

// Elements on which the recipes are followed.
struct Sampled {
  Window window;
  std::vector<Known> known;
};

class Standing {
 public:
  // It keeps what is known of the `sample`, and of the box that has the worst element.
  Standing(const Model& grade, const Extents& shape, std::optional<Tolerance> given,
           const graph::Boxes& boxes, const std::vector<Window>& sample);

  void add(const Truth& truth, graph::Scatter scatter);

  // The largest error over its limit, of an element or a group.
  [[nodiscard]] double share() const { return larger(elements.limit.share.value, groups.worst().share()); }
  [[nodiscard]] bool fails() const { return elements.beyond > 0 || share() > 1; }

  // The mean size of the truths that are not 0, but no more than a tenth of them reach, so that a few huge
  // ones cannot set it. Infinity if there is none.
  [[nodiscard]] double typical_size() const;

  // Whether each group's limit is below its own truth, or below that typical size.
  [[nodiscard]] bool has_power() const { return groups.blind_limit() < typical_size(); }

  [[nodiscard]] double factor() const { return factor_; }  // Of the spreads in an element's limit.

  Model model;
  ElementTally elements;
  Groups groups;
  std::vector<Sampled> sampled;
  std::optional<Sampled> worst;
  std::optional<Sampled> screened;  // The caller may give it a window before any is added.

 private:
  WindowSums add_on_host(const LimitPass& pass);
  WindowSums add_on_gpu(const LimitPass& pass, Resident& resident);

  u64 width_;
  Heat blank_heat_;
  double factor_;
  std::optional<Tolerance> given_;
  graph::Boxes boxes_;
};

}  // namespace ulplab::judge
