#include "lab/graph/builder.hpp"

#include <algorithm>
#include <numeric>

#include "lab/failure.hpp"
#include "lab/numeric/ball_conversion.hpp"
#include "lab/numeric/grid.hpp"
#include "lab/numeric/quantiser.hpp"
#include "lab/text.hpp"

namespace ulplab::graph {
namespace {

Type joined(Type a, Type b) {
  if (a && b) return common_format(*a, *b);
  return a ? a : b;
}

// What a kernel holds values of this format in. No unit is coarser for FP4 or FP6 than for e4m3, which has
// all their values, and an exact scale lends no precision.
Format type_for_stored(Format stored) {
  if (stored == e8m0) return bf16;
  return stored.bits() < 8 ? e4m3 : stored;
}

bool has_type(const Value& x) { return x.type.has_value(); }

Extents shape_for(std::span<const Value> operands) {
  Extents shape;
  for (const Value& operand : operands) {
    const std::optional<Extents> common = common_shape(shape, operand.shape());
    if (!common)
      throw InputError("the shapes do not fit: {} and {} do not broadcast together", shape_text(shape),
                       shape_text(operand.shape()));
    shape = *common;
  }
  return shape;
}

bool is_held_by(const Node& constant, Format format) {
  const double value = constant.value.high;
  return constant.text.empty() && (is_nan(value) || Grid{format}(value) == value);
}

}  // namespace

Value Builder::add(Node node, bool weak) {
  if (graph_.nodes.size() == node_limit)
    throw InputError("a reference may have at most {} steps", grouped(node_limit));
  if (node.size() > array_limit) throw InputError("a step of the reference has more than 2^36 elements");
  if (node.kind != Kind::input && node.kind != Kind::constant)
    node.exact = node.kind != Kind::opaque && !(rounds(node.kind) && node.type);
  for (size_t k = 0; const View& view : node.operands) {
    const Node& operand = graph_.nodes[view.node];
    if (view.axes().size() > rank_limit) throw InputError("an array may have at most {} axes", rank_limit);
    node.exact &= operand.exact;
    // A test or an index lends no precision.
    const bool lends = k++ != (node.kind == Kind::select ? 0 : 1) ||
                       (node.kind != Kind::select && node.kind != Kind::gather && node.kind != Kind::put);
    if (!lends) continue;
    if (!rounds(node.kind) && !is_comparison(node.kind)) node.type = joined(node.type, operand.type);
    if (!operand.narrowest) continue;
    node.wide |= operand.wide;
    if (!node.narrowest || operand.narrowest->precision() < node.narrowest->precision())
      node.narrowest = operand.narrowest;
  }
  if (!node.narrowest) node.wide = working() == f64;
  Value value{this, View::dense(static_cast<int>(graph_.nodes.size()), node.shape),
              weak ? Type() : node.type};
  graph_.nodes.push_back(std::move(node));
  return value;
}

Value Builder::input(Extents shape, Type stored) {
  const Type type = stored ? Type(type_for_stored(*stored)) : stored;
  floating_ |= type.has_value();
  wide_ |= type == f64;
  return add({.kind = Kind::input,
              .shape = std::move(shape),
              .type = type,
              .index = inputs_++,
              .stored = stored,
              .narrowest = type,
              .wide = type == f64,
              .exact = true});
}

Value Builder::constant(DoubleDouble value, std::string text) {
  Node node{.kind = Kind::constant, .value = value, .text = std::move(text)};
  const bool counts = in_one_step_ && !inner_type_;
  if (!counts && !(is_held_by(node, f16) && is_held_by(node, bf16))) node.type = working();
  node.exact = counts || is_held_by(node, working());
  return add(std::move(node), true);
}

Value Builder::iota(u64 count) { return add({Kind::iota, {count}}); }

Type Builder::type_for(std::span<const Value> operands) const {
  if (in_one_step_) return inner_type_;
  Type type;
  for (const Value& operand : operands) type = joined(type, operand.type);
  // Nothing computes in FP8 or TF32.
  return type && type->bits() != 16 && type != f64 ? f32 : type.value_or(working());
}

Value Builder::beside(const Value& x, Type type) {
  const Node& node = node_of(x);
  if (!type || node.narrowest || node.size() > 1 || !node.type || fits(*node.type, *type)) return x;
  if (node.kind != Kind::constant || !is_held_by(node, *type))
    return add({Kind::scalar, x.shape(), {x.view}, type}, true);
  const Value held = add({.kind = Kind::constant, .type = type, .value = node.value, .exact = true}, true);
  return held.seen_as(held.view.broadcast(x.shape()).value());
}

Value Builder::elementwise(Kind kind, std::vector<Value> operands, Real function) {
  const auto numbers = std::span(operands).subspan(kind == Kind::select ? 1 : 0);
  const Type type = type_for(numbers);
  const bool weak = is_comparison(kind) || std::ranges::none_of(numbers, has_type);
  if (!in_one_step_) {
    for (Value& operand : numbers) operand = beside(operand, type);
  }
  Node node{
      .kind = kind, .shape = shape_for(operands), .type = rounds(kind) ? type : Type(), .function = function};
  for (const Value& operand : operands) node.operands.push_back(operand.view.broadcast(node.shape).value());
  Value result = add(std::move(node), weak);
  if (!weak) result.type = type;
  return result;
}

Value Builder::cast(const Value& x, Format to, Kind kind) {
  const Node& node = node_of(x);
  const bool quantises = kind == Kind::cast && to.bits() <= 8;
  const bool holds_type = node.type ? fits(*node.type, to) : is_comparison(node.kind);
  bool unchanged = node.kind == Kind::constant ? is_held_by(node, to) : holds_type;
  if (quantises) unchanged = node.stored.value_or(node.type.value_or(f64)) == to;
  if (unchanged && kind == Kind::cast) return {this, x.view, type_for_stored(to)};
  if (!quantises) return add({kind, x.shape(), {x.view}, to});
  return add({.kind = Kind::call,
              .shape = x.shape(),
              .operands = {x.view},
              .type = type_for_stored(to),
              .function = quantiser_to(to),
              .stored = to});
}

Value Builder::apply(const Formula& formula, const Value& x, const Value& y) {
  Formula written = formula;
  written.constants.clear();  // The steps that make a constant round too.
  std::vector<Value> values(formula.nodes().size());
  for (const int index : written.needed()) {
    const ulplab::Node& node = formula.nodes()[index];
    std::vector<Value> operands;
    for (const int operand : node.operands) {
      if (operand >= 0) operands.push_back(values[operand]);
    }
    const auto step = [&](Kind kind) { return elementwise(kind, operands, node.function); };
    // In a formula these pass a NaN over.
    const auto extreme = [&](Kind kind) {
      const auto either = [&](const Value& a, const Value& b) {
        return where(elementwise(Kind::is_nan, {a}), b, a);
      };
      return elementwise(kind, {either(operands[0], operands[1]), either(operands[1], operands[0])});
    };
    values[index] = [&] {
      switch (node.op) {
        case Op::x: return x;
        case Op::y: return y;
        case Op::number: return constant(double_of(node.bits));
        case Op::decimal:
        case Op::pi: {
          const DoubleDouble value = double_double_of(formula.constants.at(index).value());
          if (value.radius == 0) return constant(value, "");
          return constant(value, node.op == Op::pi ? "pi" : node.decimal);
        }
        case Op::negate: return step(Kind::negate);
        case Op::abs: return step(Kind::abs);
        case Op::is_nan: return step(Kind::is_nan);
        case Op::minimum: return extreme(Kind::minimum);
        case Op::maximum: return extreme(Kind::maximum);
        case Op::less: return step(Kind::less);
        case Op::less_equal: return step(Kind::less_equal);
        case Op::equal: return step(Kind::equal);
        case Op::select: return step(Kind::select);
        case Op::call: break;
      }
      if (node.function == Real::add) return step(Kind::add);
      if (node.function == Real::multiply) return step(Kind::multiply);
      return step(node.function == Real::divide ? Kind::divide : Kind::call);
    }();
  }
  return values[formula.root];
}

Value Builder::whole(const Value& x) {
  const std::vector<Axis> axes = x.view.axes();
  const Node& node = node_of(x);
  const bool in_order = axes.empty() || (axes.size() == 1 && axes[0].stride == 1);
  if (in_order && x.view.size() == node.size() && node.kind != Kind::input && node.kind != Kind::iota)
    return x;
  return x.seen_as(add({Kind::copy, x.shape(), {x.view}}).view);
}

Value Builder::reshape(const Value& x, const Extents& shape) {
  if (count_of(shape) != x.view.size())
    throw InputError("the shapes do not fit: {} cannot become {}", shape_text(x.shape()), shape_text(shape));
  const std::optional<View> view = x.view.reshaped(shape);
  return x.seen_as(view ? *view : whole(x).view.reshaped(shape).value());
}

Value Builder::reduce(Kind kind, const Value& x, const Axes& axes) {
  View moved = x.view;
  Extents kept = x.shape();
  u64 length = 1;
  for (i64 taken = 0; const i64 axis : resolved(axes, x.shape())) {
    moved = moved.moved(axis - taken++, -1);
    length *= std::exchange(kept[axis], 1);
  }
  Extents terms = kept;
  terms.push_back(length);
  const Type type = type_for({&x, 1});
  const Value result =
      add({kind, kept, {reshape(x.seen_as(moved), terms).view}, rounds(kind) ? type : Type()});
  return {this, result.view, type};
}

Value Builder::scan(const Value& x, i64 axis) {
  axis = resolved({axis}, x.shape())[0];
  const View moved = x.view.moved(axis, -1);
  const Value result = add({Kind::scan, moved.shape, {moved}, type_for({&x, 1})});
  return result.seen_as(result.view.moved(-1, axis));
}

Value Builder::matmul(const Value& a, const Value& b) {
  if (a.shape().empty() || b.shape().empty())
    throw InputError("a product needs arrays, and not single numbers");
  View rows = a.view.rank() > 1 ? a.view : a.view.repeated(0, 1);
  const View columns = b.view.rank() > 1 ? b.view.moved(-1, -2) : b.view.repeated(0, 1);
  std::optional<Extents> shape =
      common_shape(rows.without(-1).without(-1).shape, columns.without(-1).without(-1).shape);
  if (!shape || rows.shape.back() != columns.shape.back())
    throw InputError("the shapes do not fit: {} cannot multiply {}", shape_text(a.shape()),
                     shape_text(b.shape()));
  if (a.view.rank() > 1) shape->push_back(rows.shape.end()[-2]);
  if (b.view.rank() > 1) shape->push_back(b.shape().back());
  // One matrix that serves a whole batch is copied once.
  const u64 length = rows.shape.back();
  if (columns.rank() == 2) rows = rows.reshaped({rows.size() / length, length}).value_or(rows);
  const std::array<Value, 2> factors{a.seen_as(rows.repeated(-2, 1)), b.seen_as(columns.repeated(-3, 1))};
  const Extents terms = shape_for(factors);
  return reshape(add({Kind::product,
                      {terms.begin(), terms.end() - 1},
                      {factors[0].view.broadcast(terms).value(), factors[1].view.broadcast(terms).value()},
                      type_for(factors)}),
                 *shape);
}

Value Builder::gather(const Value& from, const Value& indices) {
  const View list = reshape(from, {from.view.size()}).view;
  return from.seen_as(add({Kind::gather, indices.shape(), {list, indices.view}}).view);
}

Value Builder::put(Kind kind, const Value& into, const Value& indices, const Value& values) {
  const Extents shape = shape_for(std::array{indices, values});
  const Type type = type_for(std::array{into, values});
  const Value result =
      add({kind,
           into.shape(),
           {into.view, indices.view.broadcast(shape).value(), values.view.broadcast(shape).value()},
           rounds(kind) ? type : Type()});
  // The additions may be made in a wider accumulator.
  if (rounds(kind) && type && type->bits() < 32) return add({Kind::cast, into.shape(), {result.view}, type});
  return {this, result.view, type};
}

Value Builder::opaque(size_t index, std::string name, const std::vector<Value>& operands, Extents shape,
                      Type type) {
  Node node{
      .kind = Kind::opaque, .shape = std::move(shape), .type = type, .index = index, .text = std::move(name)};
  for (const Value& operand : operands) node.operands.push_back(operand.view);
  return add(std::move(node));
}

Value Builder::one_step(Type type, const std::function<Value()>& steps) {
  if (in_one_step_) return steps();
  const size_t before = graph_.nodes.size();
  in_one_step_ = true;
  inner_type_ = type && type != f64 ? f32 : type;
  Value result = steps();
  in_one_step_ = false;
  Node& node = node_of(result);
  const bool is_new = std::cmp_greater_equal(result.view.node, before) && &node == &graph_.nodes.back();
  if (is_new && node.type == inner_type_ && rounds(node.kind) && node.kind != Kind::constant) {
    node.type = type;
  } else if (type && node.type) {
    return cast(result, *type);
  }
  result.type = type;
  return result;
}

void Builder::leave_to_output(int output, std::span<const int> outputs) {
  Node& node = graph_.nodes[output];
  const auto reads = [&](int index) {
    return std::ranges::count(graph_.nodes[index].operands, output, &View::node) > 0;
  };
  if (!is_quantiser(node.function) || std::ranges::any_of(graph_.needed(outputs), reads)) return;
  node.kind = Kind::cast;
  node.function = Real::identity;
}

Graph Builder::finish(std::span<const int> outputs) {
  for (const int output : outputs) graph_.nodes[output].last = true;
  std::vector<int> needed = graph_.needed(outputs);
  std::ranges::reverse(needed);
  for (const int index : needed) {
    const Node& node = graph_.nodes[index];
    const bool jumps = is_comparison(node.kind) || (node.kind == Kind::call && shape_of(node.function).steps);
    for (size_t k = 0; const View& operand : node.operands) {
      const bool is_index = k++ == 1 && takes_indices(node.kind);
      graph_.nodes[operand.node].last = false;
      graph_.nodes[operand.node].steers |= node.steers || jumps || is_index;
    }
  }
  return std::move(graph_);
}

Axes resolved(Axes axes, const Extents& shape) {
  const i64 rank = std::ssize(shape);
  if (axes.empty()) {
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (i64& axis : axes) {
    if (axis < -rank || axis >= rank) throw InputError("there is no axis {} in {}", axis, shape_text(shape));
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) throw InputError("an axis is named twice");
  return axes;
}

Value operator+(const Value& a, const Value& b) { return a.builder->elementwise(Kind::add, {a, b}); }
Value operator-(const Value& a, const Value& b) { return a.builder->elementwise(Kind::subtract, {a, b}); }
Value operator*(const Value& a, const Value& b) { return a.builder->elementwise(Kind::multiply, {a, b}); }
Value operator/(const Value& a, const Value& b) { return a.builder->elementwise(Kind::divide, {a, b}); }
Value operator-(const Value& a) { return a.builder->elementwise(Kind::negate, {a}); }
Value call(Real function, const Value& x) { return x.builder->elementwise(Kind::call, {x}, function); }

Value where(const Value& test, const Value& yes, const Value& no) {
  return test.builder->elementwise(Kind::select, {test, yes, no});
}

Value transposed(const Value& x) { return x.view.rank() < 2 ? x : x.seen_as(x.view.moved(-1, -2)); }

}  // namespace ulplab::graph
