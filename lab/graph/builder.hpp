// Writes a graph in NumPy's notation. Shapes broadcast, and a step has the type that holds its operands.
#pragma once

#include <functional>

#include "lab/formula/formula.hpp"
#include "lab/graph/graph.hpp"

namespace ulplab::graph {

class Builder;

struct Value {
  Builder* builder = nullptr;
  View view;
  Type type;  // Nothing if it has no say in a result's type, as a number or a comparison has none.

  [[nodiscard]] const Extents& shape() const { return view.shape; }
  [[nodiscard]] Value seen_as(View other) const { return {builder, std::move(other), type}; }
};

// Negative ones count from the end. None stands for all.
using Axes = std::vector<i64>;

// Whatever does not fit is an InputError.
class Builder {
 public:
  // The inputs come first, in their order.
  Value input(Extents shape, Type stored);

  Value constant(double value) { return constant({value}, ""); }
  Value constant(DoubleDouble value, std::string text);
  Value iota(u64 count);

  Value elementwise(Kind kind, std::vector<Value> operands, Real function = Real::identity);

  // To 8 bits or fewer it quantises: nobody rounds so coarsely by accident, so the truth does too.
  Value cast(const Value& x, Format to, Kind kind = Kind::cast);

  // The number as a step of this type may have it.
  Value beside(const Value& x, Type type);

  // Its constants must have been found.
  Value apply(const Formula& formula, const Value& x, const Value& y);

  Value reshape(const Value& x, const Extents& shape);

  // The axes stay, with an extent of 1.
  Value reduce(Kind kind, const Value& x, const Axes& axes);
  Value scan(const Value& x, i64 axis);
  Value matmul(const Value& a, const Value& b);

  // Indices count the elements in C order.
  Value gather(const Value& from, const Value& indices);
  Value put(Kind kind, const Value& into, const Value& indices, const Value& values);
  Value opaque(size_t index, std::string name, const std::vector<Value>& operands, Extents shape, Type type);

  // What `steps` writes is one step of the reference: it works in f32 or wider, and rounds once to the type.
  Value one_step(Type type, const std::function<Value()>& steps);

  // That of a step on these.
  [[nodiscard]] Type type_for(std::span<const Value> operands) const;

  // The same elements, as the whole of a node that is computed.
  Value whole(const Value& x);

  Node& node_of(const Value& x) { return graph_.nodes[x.view.node]; }
  [[nodiscard]] const Graph& so_far() const { return graph_; }

  void note(ScaledProduct product) { graph_.scaled.push_back(std::move(product)); }

  // If that output quantises and no step reads it, its rounding becomes that of the output under test.
  void leave_to_output(int output, std::span<const int> outputs);

  // The outputs must be whole.
  Graph finish(std::span<const int> outputs);

  bool scales_first = false;  // A product may round its factors, so it must be given them with their scales.

 private:
  Value add(Node node, bool weak = false);
  [[nodiscard]] Format working() const { return wide_ || !floating_ ? f64 : f32; }

  Graph graph_;
  size_t inputs_ = 0;
  bool floating_ = false;  // Some input is.
  bool wide_ = false;      // Some input is f64.
  bool in_one_step_ = false;
  Type inner_type_;
};

// In ascending order, and none negative.
Axes resolved(Axes axes, const Extents& shape);

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator-(const Value& a);
Value call(Real function, const Value& x);
Value where(const Value& test, const Value& yes, const Value& no);
Value transposed(const Value& x);  // The last two axes.

}  // namespace ulplab::graph
