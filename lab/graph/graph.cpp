#include "lab/graph/graph.hpp"

#include <algorithm>

namespace ulplab::graph {

i64 BlockScales::address(u64 index) const {
  i64 found = scales.offset;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    found += static_cast<i64>(index % shape[axis] / block[axis]) * scales.strides[axis];
  return found;
}

std::vector<int> Graph::needed(std::span<const int> roots) const {
  std::vector<bool> used(nodes.size());
  for (const int root : roots) used[root] = true;
  std::vector<int> order;
  for (auto index = static_cast<int>(nodes.size()); index-- > 0;) {
    if (!used[index]) continue;
    order.push_back(index);
    for (const View& operand : nodes[index].operands) used[operand.node] = true;
  }
  return {order.rbegin(), order.rend()};
}

bool Graph::reads_inputs(const Node& node) const {
  return std::ranges::all_of(node.operands,
                             [&](const View& view) { return nodes[view.node].kind == Kind::input; });
}

bool Graph::decides(const Node& node) const {
  const bool jumps = node.kind == Kind::less || node.kind == Kind::less_equal ||
                     (node.kind == Kind::call && shape_of(node.function).steps);
  return jumps &&
         !std::ranges::all_of(node.operands, [&](const View& view) { return nodes[view.node].exact; });
}

}  // namespace ulplab::graph
