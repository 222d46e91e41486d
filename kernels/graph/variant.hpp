// A graph with a change made to it: a step rewritten, or its values edited or moved once they are computed.
#pragma once

#include <functional>
#include <map>

#include "kernels/graph/operand.hpp"
#include "lab/graph/plan.hpp"

namespace ulplab::graph {

// A node's result as all its readers see it, or as one operand of a node does.
struct Place {
  int node;
  int operand = -1;
};

// The values of a window, which an edit changes.
struct Site {
  Window window;
  std::span<double> values;
  std::array<Operand<double>, 2> terms;  // Of an accumulation: a row for each of the values.
  std::optional<u64> noise;              // In a replay, a key for the edit's own noise.
};

using Edit = std::function<void(const Site&)>;

// For an element's index in C order, that of the element whose value it takes. Nothing gives it 0.
using Move = std::function<std::optional<u64>(u64 index)>;

// A graph with room for changes. Each node has three blank ones before it and one after it, which become
// copies of its operands and of its result when those are to be changed. So no change renumbers a node.
struct SpacedGraph : Graph {
  // Of the inputs, and of what the roots need.
  SpacedGraph(const Graph& graph, std::span<const int> roots);

  std::vector<int> spaced;    // By node of the first graph.
  std::vector<int> original;  // By node of this one.
};

class Variant {
 public:
  Variant(const SpacedGraph& base, int its_root) : graph{base.nodes}, root(its_root) {}

  Node& rewrite(int node);
  void edit(Place place, Edit edit);

  // An edit of a sum or a product that reads its terms.
  void add_again(int node, Edit edit);

  // Indices count the elements of shape_at(place, spread).
  void move(Place place, Move move, std::optional<size_t> spread = {});

  struct Moved {
    View from;
    Move move;
  };

  Graph graph;
  int root;
  std::vector<int> rewritten;
  std::vector<int> added_again;
  std::multimap<int, Edit> edits;
  std::map<int, Moved> moves;

 private:
  int copy_at(Place place, std::optional<size_t> spread);
};

// An operand's shape has 1 along an axis on which it only repeats, unless that is `spread`, or is added up.
Extents shape_at(const Graph& graph, Place place, std::optional<size_t> spread = {});

}  // namespace ulplab::graph
