// The true values of a graph's elements. Each is followed back to the inputs, in MPFR intervals.
#pragma once

#include <map>
#include <memory>

#include "lab/graph/graph.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

// Elements that follow each other share their work. One thread at a time may use it.
class ElementTruth {
 public:
  // Both must outlive it. Nothing that is asked for may depend on an opaque node.
  ElementTruth(const graph::Graph& graph, std::span<const Array* const> inputs, int most_bits);
  ElementTruth(const ElementTruth&) = delete;
  ElementTruth& operator=(const ElementTruth&) = delete;
  ~ElementTruth();

  std::optional<Decision> decide(int node, u64 address, double got, Format format, Depth depth);

 private:
  class Evaluation;
  const graph::Graph* graph_;
  std::span<const Array* const> inputs_;
  int most_bits_;
  std::map<long, std::unique_ptr<Evaluation>> by_precision_;
};

// Whether the claim fails to hold the step's value at the centres of its operands.
bool refutes(DoubleDouble claim, const graph::Node& node,
             std::span<const std::vector<DoubleDouble>> operands);

// The function over all that its operands may be. It may be unknown, and is then an estimate.
DoubleDouble enclose(Real function, DoubleDouble a, DoubleDouble b);

}  // namespace ulplab::reference
