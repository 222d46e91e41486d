// One window of a graph's result on the host, in binary64, and the same after one change or another.
#pragma once

#include "kernels/graph/evaluator.hpp"
#include "kernels/graph/variant.hpp"

namespace ulplab::graph {

// The time that a plan takes here, in elements of an elementwise step.
double trial_work(const Graph& graph, Demand demand);

// Of the errors of each replay in turn, in rows of this width. It has no bound.
Scatter scatter_of(std::span<const std::vector<double>> errors, u64 width);

// Any number of threads may use one.
class Trial {
 public:
  // The sources must outlive it, and have no opaque step. A variant may take one of `others` as its root.
  Trial(const Sources& sources, Demand demand, std::span<const int> others);

  [[nodiscard]] const SpacedGraph& graph() const { return graph_; }
  [[nodiscard]] int root() const { return root_; }
  [[nodiscard]] Variant unchanged() const { return {graph_, root_}; }

  // Those that the result needs, and the part of each. A value outside that part is NaN, unless it is an
  // input's.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] double value_at(int node, u64 address) const;

  struct Run {
    std::vector<double> values;  // None if the work is over the limit.
    double work = 0;
  };

  // It computes only what the change reaches.
  [[nodiscard]] Run run(const Variant& variant, double limit = infinity()) const;

  // The errors of one replay, whose values without the noise are `exact`.
  [[nodiscard]] std::vector<double> replay(const Variant& variant, const Model& model, size_t number,
                                           std::span<const double> exact) const;

 private:
  [[nodiscard]] Sources sources_of(const Variant& variant) const;

  const Sources* sources_;
  SpacedGraph graph_;
  int root_;
  Window window_;
  Plan plan_;
  std::vector<std::vector<double>> kept_;
};

}  // namespace ulplab::graph
