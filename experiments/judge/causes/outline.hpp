// The steps behind one window of an output: which reads which, and what to call each.
#pragma once

#include <fmt/format.h>

#include "experiments/judge/causes/written.hpp"
#include "kernels/graph/trial.hpp"

namespace ulplab::judge {

using graph::Kind;
using graph::Node;
using graph::Place;
using graph::Site;
using graph::Variant;

// Attention's scale is often put into the queries or the keys, with log2(e) for exp2, or its root into both.
struct Folding {
  std::vector<Place> places;
  double factor;
};

// Nodes are those of the trial's graph.
class Outline {
 public:
  // Both must outlive it.
  Outline(const Written& written, const graph::Trial& trial);

  [[nodiscard]] const Written& written() const { return *written_; }
  [[nodiscard]] const graph::Trial& trial() const { return *trial_; }
  [[nodiscard]] const graph::Graph& graph() const { return trial_->graph(); }
  [[nodiscard]] const Node& at(int node) const { return graph().nodes[node]; }
  [[nodiscard]] const std::vector<Place>& readers(int node) const { return readers_[node]; }

  // The node whose values are at the place.
  [[nodiscard]] int source(Place place) const;

  // The node itself, or the one whose values it only copies or casts.
  [[nodiscard]] int uncast(int node) const;

  // Whether it holds floating values that depend on an input.
  [[nodiscard]] bool varies(int node) const { return at(node).narrowest && at(node).type; }

  // Of a node that is one number whatever the inputs.
  [[nodiscard]] std::optional<double> number(int node) const;

  // The one node that reads it, if there is but one.
  [[nodiscard]] std::optional<Place> sole_reader(int node) const;

  // None unless the step is a product that is then multiplied by a constant.
  [[nodiscard]] std::vector<Folding> foldings(int product) const;

  // The RMS of some of its finite values.
  [[nodiscard]] double typical_size(int node) const;

  [[nodiscard]] bool has_value(int node, const std::function<bool(double)>& test) const;

  // Those that vary, from the output back.
  std::vector<int> steps;

  // Each result among those that is not merely cast, and each reading of one that has several readers.
  std::vector<Place> places;

  // The formats of the steps, inputs included.
  std::vector<Format> formats;

  // Such as "sum(x * x)", cut short.
  [[nodiscard]] std::string expression(const Node& node) const;
  [[nodiscard]] std::string expression(int node) const { return expression(at(node)); }

  // Such as " in line 12", or nothing.
  [[nodiscard]] std::string location(int node) const;
  [[nodiscard]] Json line(int node) const;

  // Such as "sum(x * x) in line 12".
  [[nodiscard]] std::string name(Place place) const;

 private:
  [[nodiscard]] std::string spelt(const Node& node, int depth, int binding) const;

  const Written* written_;
  const graph::Trial* trial_;
  std::vector<std::vector<Place>> readers_;
};

// With four digits, or as many as tell it from 1 and from the number beside it.
std::string number_text(double value, double beside = 0);

}  // namespace ulplab::judge
