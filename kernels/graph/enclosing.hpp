// The arithmetic of the truth: every number has a radius that holds the real value. Given a model, each step
// widens that by its worst error, and the radius then holds the result of every conforming kernel.
#pragma once

#include "kernels/graph/factors.hpp"
#include "lab/numeric/dot2.hpp"

namespace ulplab::graph {

// For each node that decides, by how much its truth is on one side.
using Margins = std::map<int, Lease<double>>;

struct EnclosingStep {
  Kind kind;
  Real function;
  DoubleDouble constant;
  Fineness fineness;
  bool steers;
  StepErrors errors;
  double* margins;
  u64 first;

  ULPLAB_HD DoubleDouble operator()(DoubleDouble a, DoubleDouble b, DoubleDouble c, u64 address) const {
    if (margins != nullptr)
      margins[address - first] = (a.high - b.high) + (kind == Kind::call ? 0 : a.low - b.low);
    DoubleDouble value = kind == Kind::constant ? constant : enclosed(kind, function, a, b, c, fineness);
    if (errors.rounds && kind == Kind::divide &&
        vanishes(errors.working, magnitude(b.high) + b.radius, value.high))
      value.radius += magnitude(value.high);
    if (errors.regrouping > 0 && !steers && !value.is_special())
      value.radius += errors.regrouping * (magnitude(value.high) + value.radius);
    // a + (b - a) t is exact where b = a, and (1 - t) a + t b is not.
    const bool adds_zero = errors.rounds && kind == Kind::add && !steers && a.is_zero() != b.is_zero();
    return rounded(value, a, address, adds_zero);
  }

  [[nodiscard]] ULPLAB_HD DoubleDouble rounded(DoubleDouble value, DoubleDouble a, u64 /*address*/,
                                               bool by_chance = false) const {
    if (kind == Kind::opaque) return as_estimate(value);
    if (!errors.rounds || value.is_special()) return value;
    if (may_flush(errors.working, kind, function, value.high - value.radius))
      value.radius += smaller(value.high, errors.working.min_normal());
    const bool approximate = kind == Kind::call || kind == Kind::divide;
    by_chance |= kind != Kind::constant && !is_short(errors.working, value.high);
    if (approximate || by_chance || !holds(errors.working, value)) {
      value.radius += worst_over_noise * noise_reach(kind, function, magnitude(a.high) + a.radius) *
                      half_ulp(errors.working, magnitude(value.high) + value.radius);
    }
    if (errors.narrows && !holds(errors.narrow, value))
      value.radius += half_ulp(errors.narrow, magnitude(value.high) + value.radius);
    return value;
  }

  ULPLAB_HD static bool holds(Format format, DoubleDouble x) {
    return x.radius == 0 && x.low == 0 && Grid{format}(x.high) == x.high;
  }

  // Of a sum whose terms' sizes add up to `sizes`.
  [[nodiscard]] ULPLAB_HD DoubleDouble accumulated(DoubleDouble sum, double sizes, double count,
                                                   u64 address) const {
    if (errors.rounds && sizes > 0 && is_finite(sum.high))
      sum.radius += (worst_share(errors, count) * sizes) + (count * errors.accumulator.min_subnormal());
    return rounded(sum, {}, address);
  }
};

ULPLAB_HD DoubleDouble plus(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = a + b;
  return sum.known() ? sum : estimated(Kind::add, Real::identity, a, b);
}

struct EnclosingSum {
  struct Partial {
    DoubleDouble sum;
    double sizes = 0;
    double count = 0;
  };
  Operand<DoubleDouble> terms;
  EnclosingStep step;

  ULPLAB_HD void add(Partial& partial, size_t row, size_t i) const {
    const DoubleDouble term = terms(row, i);
    merge(partial, {term, magnitude(term.high) + term.radius, 1});
  }
  [[nodiscard]] ULPLAB_HD Partial over(size_t row, size_t begin, size_t end) const {
    return term_by_term(*this, row, begin, end);
  }
  ULPLAB_HD static void merge(Partial& partial, const Partial& later) {
    partial = {plus(partial.sum, later.sum), partial.sizes + later.sizes, partial.count + later.count};
  }
  [[nodiscard]] ULPLAB_HD DoubleDouble finish(const Partial& partial, size_t index) const {
    return step.accumulated(partial.sum, partial.sizes, partial.count, index);
  }
};

// Dot2 of the high parts. The rest of each product is added to its low part, with three more roundings.
struct EnclosingProduct {
  using Partial = DoubleDouble;
  Operand<DoubleDouble> as;
  Operand<DoubleDouble> bs;

  [[nodiscard]] ULPLAB_HD Partial over(size_t row, size_t begin, size_t end) const {
    double high = 0;
    double low = 0;
    double noise = 0;
    double radius = 0;
    for (size_t i = begin; i < end; ++i) {
      const DoubleDouble a = as(row, i);
      const DoubleDouble b = bs(row, i);
      noise += noise_of(dot2_step(high, low, a.high, b.high));
      const bool plain = doubt_of(a) + doubt_of(b) == 0;
      if (!plain) {
        low += (a.high * b.low) + (a.low * b.high);
        noise += magnitude(a.high * b.low) + magnitude(a.low * b.high);
        radius +=
            (magnitude(a.high) * b.radius) + (a.radius * magnitude(b.high)) + (doubt_of(a) * doubt_of(b));
      }
      if (magnitude(a.high * b.high) < least_exact_product && !a.is_zero() && !b.is_zero())
        radius += least_radius;
    }
    const double roundings = 2 * static_cast<double>(end - begin + 2);
    const DoubleDouble sum =
        normalised(high, low, (radius * (1 + (roundings * 0x1p-51))) + dot2_radius(roundings, noise));
    return sum.known() ? sum : with_specials(row, begin, end);
  }

  [[nodiscard]] ULPLAB_HD Partial with_specials(size_t row, size_t begin, size_t end) const {
    DoubleDouble sum;
    for (size_t i = begin; i < end; ++i) {
      const DoubleDouble term = as(row, i) * bs(row, i);
      sum =
          plus(sum, term.known() ? term : estimated(Kind::multiply, Real::identity, as(row, i), bs(row, i)));
    }
    return sum;
  }

  ULPLAB_HD static void merge(Partial& partial, const Partial& later) { partial = plus(partial, later); }
  [[nodiscard]] ULPLAB_HD static DoubleDouble finish(const Partial& partial, size_t /*index*/) {
    return partial;
  }
};

struct PackHighs {
  ULPLAB_HD void operator()(const Operand<DoubleDouble>& from, size_t row, size_t i, double* to) const {
    *to = from(row, i).high;
  }
};

// With radii r and a sum that errs by c of its terms' sizes, a product of high parts is off by at most
// (|a| + ra) (c (|b| + rb) + rb) + ra |b|. The two terms lie side by side, unless ra is 0.
struct PackSizes {
  size_t length;
  size_t copies;
  bool second;
  double share;
  StepErrors::Factor factor;

  ULPLAB_HD void operator()(const Operand<DoubleDouble>& from, size_t row, size_t i, double* pair) const {
    const DoubleDouble x = from(row, i);
    const double size = magnitude(x.high);
    double radius = doubt_of(x);
    if (factor.rounded && !EnclosingStep::holds(factor.format, x)) {
      const double at_any_scale = factor.is_quotient ? factor.format.unit_roundoff() * (size + radius) : 0;
      radius += larger(half_ulp(factor.format, size + radius), at_any_scale) * (factor.may_truncate ? 2 : 1);
    }
    pair[0] = second ? (share * factor.weight(size + radius)) + radius : factor.weight(size + radius);
    if (copies > 1) pair[length] = second ? size : radius;
  }
};

struct FinishEnclosing {
  EnclosingStep step;
  double length;
  const double* highs;
  const double* radii;
  DoubleDouble* to;

  // The radius is itself a rounded sum of 2 k terms, each of a few roundings.
  ULPLAB_HD void operator()(size_t /*row*/, size_t index) const {
    double radius = (radii[index] * (1 + ((length + 4) * 0x1p-51))) + least_radius;
    if (step.errors.rounds) radius += length * step.errors.accumulator.min_subnormal();
    const bool known = is_finite(highs[index]) && is_finite(radius);
    to[index] = step.rounded({highs[index], 0, known ? radius : infinity()}, {}, index);
  }
};

template <Machine M>
struct Enclosing {
  using Number = DoubleDouble;

  Workspace<M>* workspace;
  const Plan* plan;
  Fineness fineness;
  const Model* model = nullptr;
  Margins* margins = nullptr;

  [[nodiscard]] EnclosingStep step(int index) const {
    const Graph& graph = *workspace->sources->graph;
    const Node& node = graph.nodes[index];
    const Window window = plan->windows[index];
    double* kept = nullptr;
    if (margins != nullptr && graph.decides(node) && !(node.kind == Kind::call && on_host(node.function)))
      kept = ((*margins)[index] = workspace->template take<double>(window.count)).get();
    return {node.kind, node.function, node.value,
            fineness,  node.steers,   model != nullptr ? errors_of(graph, node, *model) : StepErrors{},
            kept,      window.first};
  }

  [[nodiscard]] bool on_host(Real function) const {
    const bool in_double_double =
        is_one_of(function, Real::sqrt, Real::exp, Real::log) || shape_of(function).steps;
    return !is_common(function) || (fineness == Fineness::finest && !in_double_double);
  }

  [[nodiscard]] Number call(Real function, Number a, Number b) const {
    return workspace->sources->call(function, a, b, fineness == Fineness::finest);
  }

  static const std::array<Grid, 2>* grids(const Node& /*input*/) { return nullptr; }

  void accumulate(Pass<M, Enclosing>& pass, int index, Number* to) const {
    const Node& node = pass.node_at(index);
    const size_t count = pass.window(index).count;
    const size_t length = node.length();
    if (node.kind == Kind::product && fineness <= Fineness::quick) return multiply(pass, index, to);
    const Operand<Number> terms = pass.rows_of(pass.operand(index, 0));
    if (node.kind == Kind::product) {
      // Runs are as long as leaves a million tasks, within what a thread of a GPU may take.
      const size_t run = std::clamp<size_t>((count * length) >> 20, fold_run, 8192);
      fold_rows<false>(*workspace, EnclosingProduct{terms, pass.rows_of(pass.operand(index, 1))},
                       {count, length, run}, to);
    } else if (node.kind == Kind::scan) {
      fold_rows<true>(*workspace, EnclosingSum{terms, step(index)}, {count / length, length}, to);
    } else {
      fold_rows<false>(*workspace, EnclosingSum{terms, step(index)}, {count, length}, to);
    }
  }

 private:
  // In binary64 a sum of k products errs by at most k u of their sizes, in any order (Jeannerod and Rump,
  // 2013).
  void multiply(Pass<M, Enclosing>& pass, int index, Number* to) const {
    const EnclosingStep rounding = step(index);
    const StepErrors& errors = rounding.errors;
    Factors factors(pass, index);
    const size_t length = factors.length();
    const auto k = static_cast<double>(length);
    const double share = errors.rounds ? worst_share(errors, k) : (k + 1) * f64.unit_roundoff();
    const Kind first = pass.node_at(factors.view(0).node).kind;
    const size_t copies = first == Kind::input && !errors.factors[0].rounded ? 1 : 2;
    const auto sizes = [&](size_t factor) {
      return PackSizes{length, copies, factor == 1, share, errors.factors.at(factor)};
    };
    const Lease<double> values = factors.multiplied(PackHighs(), PackHighs());
    const Lease<double> radii = factors.multiplied(sizes(0), sizes(1), copies);
    M::each(1, pass.window(index).count, pass.step_cost,
            FinishEnclosing{rounding, k, values.get(), radii.get(), to});
  }
};

}  // namespace ulplab::graph
