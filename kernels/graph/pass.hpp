// One evaluation of a plan, on a machine and in an arithmetic. The arithmetic has:
//   Number
//   step(node)                             what computes and rounds that node's elements:
//     operator()(a, b, c, address)           an elementwise one
//     rounded(value, a, address)             one whose value was found elsewhere
//   on_host(function)                      whether the host must evaluate it
//   call(function, a, b)                   which it does by this
//   accumulate(pass, node, to)             a sum, a scan or a product
//   grids(node)                            what an input goes through, if anything
#pragma once

#include "kernels/device/host_loop.hpp"
#include "kernels/graph/enclosed.hpp"
#include "kernels/graph/fold.hpp"

namespace ulplab::graph {

template <class Step, class N, size_t Operands>
struct MapElements {
  Step step;
  std::array<Operand<N>, 3> from;
  size_t columns;
  u64 first;
  N* to;

  ULPLAB_HD void operator()(size_t row, size_t column) const {
    const size_t index = (row * columns) + column;
    to[index] = step(Operands > 0 ? from[0](row, column) : N{}, Operands > 1 ? from[1](row, column) : N{},
                     Operands > 2 ? from[2](row, column) : N{}, first + index);
  }
};

// A step whose kind the compiler knows, so that it keeps none of the other kinds' code.
template <Kind K, class Step>
struct OfKind {
  Step step;

  template <class N>
  ULPLAB_HD N operator()(N a, N b, N c, u64 address) const {
    Step own = step;
    own.kind = K;
    return own(a, b, c, address);
  }
};

struct Unchanged {
  template <class N>
  ULPLAB_HD N operator()(N a, N /*b*/, N /*c*/, u64 /*address*/) const {
    return a;
  }
};

ULPLAB_HD double found_by(double value, double /*index*/) { return value; }
ULPLAB_HD DoubleDouble found_by(DoubleDouble value, DoubleDouble index) {
  return index.radius == 0 ? value : as_estimate(value);
}

template <class N>
struct Gather {
  Operand<N> list;
  double count;

  ULPLAB_HD N operator()(N index, N /*b*/, N /*c*/, u64 /*address*/) const {
    const double place = high_of(index);
    return found_by(place >= 0 && place < count ? list(0, static_cast<size_t>(place)) : N{quiet_nan()},
                    index);
  }
};

template <class N>
struct LargestFold {
  struct Partial {
    N top{-infinity()};
  };
  Operand<N> terms;

  ULPLAB_HD void add(Partial& partial, size_t row, size_t i) const { merge(partial, {terms(row, i)}); }
  [[nodiscard]] ULPLAB_HD Partial over(size_t row, size_t begin, size_t end) const {
    return term_by_term(*this, row, begin, end);
  }
  ULPLAB_HD static void merge(Partial& partial, const Partial& later) {
    partial.top = extreme(partial.top, later.top, 1);
  }
  [[nodiscard]] ULPLAB_HD N finish(const Partial& partial, size_t /*index*/) const { return partial.top; }
};

// Gives views of one shape as long a last axis as all of them allow.
inline void lengthen_rows(std::span<View> views) {
  for (View& view : views) view = view.repeated(0, 1);
  while (views[0].rank() > 1) {
    Extents shape = views[0].shape;
    shape.end()[-2] *= shape.back();
    shape.pop_back();
    if (!std::ranges::all_of(views, [&](const View& view) { return view.reshaped(shape).has_value(); }))
      return;
    for (View& view : views) view = view.reshaped(shape).value();
  }
}

template <Machine M, class Arithmetic>
class Pass {
 public:
  using N = typename Arithmetic::Number;

  // An elementwise step costs about as much as this many multiply-adds.
  static constexpr size_t step_cost = 16;

  Pass(Workspace<M>& memory, const Plan& plan, Arithmetic arithmetic)
      : workspace(&memory), plan_(&plan), arithmetic_(std::move(arithmetic)), values_(plan.windows.size()) {}

  // Calls after(node) while the node's operands are still there.
  void run(const std::function<void(int)>& after = {}) {
    for (const int index : plan_->order) {
      const Node& node = node_at(index);
      if (node.kind == Kind::input || node.kind == Kind::iota) continue;
      allow_interruption();
      const bool is_shared =
          shared != nullptr && node.exact && (is_comparison(node.kind) || node.kind == Kind::largest);
      if (is_shared) give(index, (*shared)[index]);
      if (!values_[index]) {
        values_[index] = workspace->template take<N>(window(index).count);
        evaluate(index, values_[index].get());
      }
      if (is_shared) (*shared)[index] = values_[index];
      if (after) after(index);
      tables_.clear();
      for (const View& operand : node.operands) {
        if (plan_->last_use[operand.node] == index) values_[operand.node].reset();
      }
    }
  }

  // A node that has its window's values is not evaluated.
  void give(int index, Lease<N> values) { values_[index] = std::move(values); }

  // They start at the demand's first element.
  [[nodiscard]] Lease<N> results(Demand demand) const {
    const Lease<N>& all = values_[demand.node];
    return {all, all.get() + (demand.window.first - window(demand.node).first)};
  }

  [[nodiscard]] const Node& node_at(int index) const { return workspace->sources->graph->nodes[index]; }
  [[nodiscard]] Window window(int index) const { return plan_->windows[index]; }
  [[nodiscard]] View operand(int index, size_t k) const {
    return operand_in(node_at(index), k, window(index));
  }

  // Its last axis is the columns. It serves until the node is done.
  Operand<N> rows_of(const View& view) {
    const Node& node = node_at(view.node);
    Operand<N> rows{node.kind == Kind::iota ? Storage::iota : Storage::numbers, values_[view.node].get()};
    if (node.kind == Kind::input) {
      rows = workspace->template input<N>(node);
      rows.grids = arithmetic_.grids(node);
    }
    rows.offset =
        view.offset - static_cast<i64>(rows.storage == Storage::numbers ? window(view.node).first : 0);
    rows.step = view.strides.back();
    const std::vector<Axis> axes = view.without(-1).axes();
    if (axes.size() == 1) rows.pitch = axes[0].stride;
    if (axes.size() <= 1) return rows;
    const size_t count = view.without(-1).size();
    FindStarts find{{}, axes.size(), tables_.emplace_back(workspace->template take<i64>(count)).get()};
    std::ranges::copy(axes, find.axes.begin());
    M::each(1, count, step_cost, find);
    rows.starts = find.starts;
    return rows;
  }

  // Of up to three views of one shape, in C order.
  template <size_t Operands = 3, class Step>
  void map(const Step& step, std::vector<View> views, u64 first, N* to) {
    MapElements<Step, N, Operands> elements{step, {}, 1, first, to};
    size_t count = 1;
    if (!views.empty()) {
      lengthen_rows(views);
      elements.columns = views[0].shape.back();
      count = views[0].size();
    }
    for (size_t k = 0; k < views.size(); ++k) elements.from[k] = rows_of(views[k]);
    M::each(count / elements.columns, elements.columns, step_cost, elements);
  }

  std::vector<N> on_host(const View& view) {
    std::vector<N> values(view.size());
    const Lease<N> dense = M::is_host ? nullptr : workspace->template take<N>(values.size());
    map(Unchanged(), {view}, 0, M::is_host ? values.data() : dense.get());
    if constexpr (!M::is_host) M::fetch(dense.get(), std::span(values));
    return values;
  }

  Workspace<M>* workspace;
  std::map<int, Lease<N>>* shared = nullptr;  // Exact masks and maxima, for other passes over the same plan.

 private:
  void evaluate(int index, N* to) {
    const Node& node = node_at(index);
    std::vector<View> views(node.operands.size());
    for (size_t k = 0; k < views.size(); ++k) views[k] = operand(index, k);
    if (is_accumulation(node.kind)) {
      arithmetic_.accumulate(*this, index, to);
    } else if (node.kind == Kind::largest) {
      fold_rows<false>(*workspace, LargestFold<N>{rows_of(views[0])}, {window(index).count, node.length()},
                       to);
    } else if (node.kind == Kind::gather) {
      map(Gather<N>{rows_of(views[0]), static_cast<double>(views[0].size())}, {views[1]}, 0, to);
    } else if (node.kind == Kind::put || node.kind == Kind::scatter_add || node.kind == Kind::opaque ||
               (node.kind == Kind::call && arithmetic_.on_host(node.function))) {
      std::vector<std::vector<N>> operands(views.size());
      for (size_t k = 0; k < views.size(); ++k) operands[k] = on_host(views[k]);
      const std::vector<N> values = by_host(index, std::move(operands));
      M::store(std::span<const N>(values), to);
    } else {
      elementwise(arithmetic_.step(index), views, window(index).first, to);
    }
  }

  // The commonest kinds have a loop of their own.
  template <class Step>
  void elementwise(const Step& step, const std::vector<View>& views, u64 first, N* to) {
    switch (step.kind) {
      case Kind::add: return map<2>(OfKind<Kind::add, Step>{step}, views, first, to);
      case Kind::subtract: return map<2>(OfKind<Kind::subtract, Step>{step}, views, first, to);
      case Kind::multiply: return map<2>(OfKind<Kind::multiply, Step>{step}, views, first, to);
      case Kind::divide: return map<2>(OfKind<Kind::divide, Step>{step}, views, first, to);
      case Kind::select: return map(OfKind<Kind::select, Step>{step}, views, first, to);
      default: return map(step, views, first, to);
    }
  }

  // Writes go in order, so that the last one stands on any device.
  std::vector<N> by_host(int index, std::vector<std::vector<N>> operands) {
    const Node& node = node_at(index);
    const auto step = arithmetic_.step(index);
    if (node.kind == Kind::opaque) return opaque(node, step, operands);
    std::vector<N>& values = operands[0];
    if (node.kind == Kind::call) {
      const u64 first = window(index).first;
      host_loop(values.size(), [&](size_t i) {
        const N a = values[i];
        values[i] = step.rounded(arithmetic_.call(node.function, a, operands.back()[i]), a, first + i);
      });
      return std::move(values);
    }
    for (size_t i = 0; i < operands[1].size(); ++i) {
      const double place = high_of(operands[1][i]);
      if (!(place >= 0 && place < static_cast<double>(values.size()))) continue;
      N& value = values[static_cast<size_t>(place)];
      value = node.kind == Kind::put ? operands[2][i] : step(value, operands[2][i], N{}, i);
    }
    if constexpr (!std::is_same_v<N, double>) {
      if (std::ranges::any_of(operands[1], [](N place) { return place.radius != 0; }))
        std::ranges::transform(values, values.begin(), [](N value) { return as_estimate(value); });
    }
    return std::move(values);
  }

  template <class Step>
  std::vector<N> opaque(const Node& node, const Step& step, const std::vector<std::vector<N>>& operands) {
    std::vector<Tensor> tensors;
    for (const std::vector<N>& operand : operands) {
      Array highs(f64, operand.size());
      std::ranges::transform(operand, highs.values<double>().begin(), [](N x) { return high_of(x); });
      tensors.push_back(Tensor::of(std::move(highs), node.operands[tensors.size()].shape));
    }
    const Array found = workspace->sources->opaque(node, tensors);
    std::vector<N> values(node.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = step.rounded(N{found[i]}, N{}, i);
    return values;
  }

  const Plan* plan_;
  Arithmetic arithmetic_;
  std::vector<Lease<N>> values_;
  std::vector<Lease<i64>> tables_;
};

}  // namespace ulplab::graph
