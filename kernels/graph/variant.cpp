#include "kernels/graph/variant.hpp"

#include <algorithm>

namespace ulplab::graph {
namespace {

constexpr int blanks_before = 3;

}  // namespace

SpacedGraph::SpacedGraph(const Graph& graph, std::span<const int> roots) : spaced(graph.nodes.size(), -1) {
  std::vector<int> kept(roots.begin(), roots.end());
  for (int index = 0; graph.nodes[index].kind == Kind::input; ++index) kept.push_back(index);
  for (const int index : graph.needed(kept)) {
    nodes.resize(nodes.size() + blanks_before, {Kind::copy});
    spaced[index] = static_cast<int>(nodes.size());
    for (View& operand : nodes.emplace_back(graph.nodes[index]).operands) operand.node = spaced[operand.node];
    nodes.push_back({Kind::copy});
    original.resize(nodes.size(), index);
  }
}

Extents shape_at(const Graph& graph, Place place, std::optional<size_t> spread) {
  const Node& node = graph.nodes[place.node];
  if (place.operand < 0) return node.shape;
  const View& view = node.operands[place.operand];
  Extents shape = view.shape;
  for (size_t axis = 0; axis + (is_accumulation(node.kind) ? 1 : 0) < shape.size(); ++axis) {
    if (view.strides[axis] == 0 && axis != spread) shape[axis] = 1;
  }
  return shape;
}

Node& Variant::rewrite(int node) {
  rewritten.push_back(node);
  return graph.nodes[node];
}

int Variant::copy_at(Place place, std::optional<size_t> spread) {
  const bool of_result = place.operand < 0;
  const int index = of_result ? place.node + 1 : place.node - 1 - place.operand;
  if (!graph.nodes[index].operands.empty()) return index;
  const Extents shape = shape_at(graph, place, spread);
  View from = of_result ? View::dense(place.node, shape) : graph.nodes[place.node].operands[place.operand];
  if (of_result) {
    for (Node& reader : graph.nodes) {
      for (View& operand : reader.operands) operand.node += operand.node == place.node ? 1 : 0;
    }
    if (root == place.node) root = index;
  } else {
    graph.nodes[place.node].operands[place.operand] = View::dense(index, shape).broadcast(from.shape).value();
    from.shape = shape;
  }
  const Node& source = graph.nodes[from.node];
  rewrite(index) = {.kind = Kind::copy,
                    .shape = shape,
                    .operands = {from},
                    .type = source.type,
                    .narrowest = source.narrowest,
                    .wide = source.wide,
                    .exact = source.exact};
  return index;
}

void Variant::edit(Place place, Edit edit) {
  const Kind kind = graph.nodes[place.node].kind;
  const bool is_held = place.operand < 0 && kind != Kind::input && kind != Kind::iota;
  edits.emplace(is_held ? place.node : copy_at(place, {}), std::move(edit));
}

void Variant::add_again(int node, Edit edit) {
  added_again.push_back(node);
  edits.emplace(node, std::move(edit));
}

void Variant::move(Place place, Move move, std::optional<size_t> spread) {
  const int index = copy_at(place, spread);
  moves.emplace(index, Moved{graph.nodes[index].operands[0], std::move(move)});
}

}  // namespace ulplab::graph
