#include "lab/graph/plan.hpp"

#include <algorithm>
#include <limits>

namespace ulplab::graph {
namespace {

bool reads_whole(const Node& node, size_t operand) {
  return node.kind == Kind::put || node.kind == Kind::scatter_add || node.kind == Kind::opaque ||
         (node.kind == Kind::gather && operand == 0);
}

bool is_held(const Node& node) { return node.kind != Kind::input && node.kind != Kind::iota; }

// The least box that holds the window, and that the node can compute alone.
Window box_around(const Node& node, Window window) {
  if (node.kind != Kind::gather && reads_whole(node, 0)) return {0, node.size()};
  const u64 last = window.end() - 1;
  u64 unit = 1;
  for (size_t k = node.shape.size(); k-- > 0; unit *= node.shape[k]) {
    const bool whole_rows = node.kind == Kind::scan && k + 1 == node.shape.size();
    if (!whole_rows && window.first / (unit * node.shape[k]) == last / (unit * node.shape[k])) break;
  }
  const u64 first = window.first / unit * unit;
  return {first, (((last / unit) + 1) * unit) - first};
}

void widen(Window& window, Window other) {
  if (window.count == 0) window = other;
  const u64 end = std::max(window.end(), other.end());
  window.first = std::min(window.first, other.first);
  window.count = end - window.first;
}

double size_of(const View& view) {
  double size = 1;
  for (const u64 extent : view.shape) size *= static_cast<double>(extent);
  return size;
}

// Beside its result: a product's factors are copied, and the host takes a copy of what it evaluates.
double scratch_of(const Node& node, Window window) {
  double values = 0;
  if (node.kind == Kind::product) {
    const auto band = static_cast<double>(std::max(factor_band, node.length()));
    values = size_of(operand_in(node, 0, window).without(-2)) +
             std::min(band, size_of(operand_in(node, 1, window).without(-3)));
    return values + (2 * static_cast<double>(window.count));
  }
  if (node.kind != Kind::gather && reads_whole(node, 0)) {
    for (const View& operand : node.operands) values += size_of(operand);
  }
  return values;
}

void add_costs(const Graph& graph, Plan& plan) {
  std::vector<double> freed(graph.nodes.size());
  double held = 0;
  for (const int index : plan.order) {
    const Node& node = graph.nodes[index];
    const Window window = plan.windows[index];
    const auto count = static_cast<double>(window.count);
    if (!is_held(node)) continue;
    const bool folds = node.kind == Kind::sum || node.kind == Kind::largest;
    plan.elements += count * (folds ? static_cast<double>(node.length()) : 1);
    if (node.kind == Kind::product) plan.products += count * static_cast<double>(node.length());
    // What a decision rests on is kept for the replays.
    held += graph.decides(node) ? 2 * count : count;
    plan.peak = std::max(plan.peak, held + scratch_of(node, window));
    if (std::cmp_less(plan.last_use[index], freed.size())) freed[plan.last_use[index]] += count;
    held -= freed[index];
  }
}

}  // namespace

View operand_in(const Node& node, size_t operand, Window window) {
  View view = node.operands[operand];
  if (reads_whole(node, operand)) return view;
  u64 first = window.first;
  u64 last = window.end() - 1;
  for (size_t k = node.shape.size(); k-- > 0; first /= node.shape[k], last /= node.shape[k]) {
    const u64 start = first % node.shape[k];
    view.offset += static_cast<i64>(start) * view.strides[k];
    view.shape[k] = (last % node.shape[k]) + 1 - start;
  }
  return view;
}

Plan plan_for(const Graph& graph, std::span<const Demand> demands) {
  Plan plan{.windows = std::vector<Window>(graph.nodes.size()),
            .last_use = std::vector<int>(graph.nodes.size())};
  for (const auto& [node, window] : demands) {
    widen(plan.windows[node], window);
    plan.last_use[node] = std::numeric_limits<int>::max();
  }
  for (auto index = static_cast<int>(graph.nodes.size()); index-- > 0;) {
    const Node& node = graph.nodes[index];
    Window& window = plan.windows[index];
    if (window.count == 0) continue;
    plan.order.push_back(index);
    window = box_around(node, window);
    for (size_t k = 0; k < node.operands.size(); ++k) {
      const int from = node.operands[k].node;
      const auto [low, high] = operand_in(node, k, window).reach();
      widen(plan.windows[from], {static_cast<u64>(low), static_cast<u64>(high - low) + 1});
      plan.last_use[from] = std::max(plan.last_use[from], index);
    }
  }
  std::ranges::reverse(plan.order);
  add_costs(graph, plan);
  return plan;
}

Boxes::Boxes(const Extents& shape, u64 most, u64 unit) {
  u64 inner = 1;
  for (size_t k = shape.size(); k-- > 0 && run_ <= most;) {
    inner = run_;
    run_ *= shape[k];
  }
  if (inner == 1) inner = unit;
  size_ = run_ <= most ? run_ : std::max<u64>(1, most / inner) * inner;
  runs_ = count_of(shape) / run_;
  per_run_ = (run_ + size_ - 1) / size_;
}

Window Boxes::operator[](u64 index) const {
  const u64 start = index % per_run_ * size_;
  return {(index / per_run_ * run_) + start, std::min(size_, run_ - start)};
}

Window Boxes::holding(u64 address) const {
  return (*this)[(address / run_ * per_run_) + (address % run_ / size_)];
}

double element_cost(const Graph& graph, int node) {
  // A term that is an input, or the product of two, is added exactly and this much faster (calibrated).
  constexpr double exact_terms = 64;
  std::vector<double> counts(node + 1);
  counts[node] = 1;
  double cost = 0;
  for (int index = node; index >= 0; --index) {
    const Node& at = graph.nodes[index];
    const double count = std::min(counts[index], static_cast<double>(at.size()));
    if (count == 0 || !is_held(at)) continue;
    if (at.kind == Kind::opaque) return infinity();
    double terms = 1;
    if (is_accumulation(at.kind) || at.kind == Kind::largest) terms = static_cast<double>(at.length());
    if (at.kind == Kind::put || at.kind == Kind::scatter_add) terms = size_of(at.operands[1]);
    const bool exact = is_accumulation(at.kind) && std::ranges::none_of(at.operands, [&](const View& view) {
                         return is_held(graph.nodes[view.node]);
                       });
    cost += count * (1 + (exact ? terms / exact_terms : terms));
    for (const View& operand : at.operands) counts[operand.node] += count * terms;
  }
  return cost;
}

}  // namespace ulplab::graph
