// A function of x and y over the real numbers, as a list of operations on earlier results.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lab/numeric/ball.hpp"
#include "lab/numeric/real.hpp"

namespace ulplab {

// A comparison gives 1 or 0. As in C, one with a NaN is false, and a minimum or maximum passes a NaN over.
enum class Op : unsigned char {
  x,
  y,
  number,
  decimal,
  pi,
  negate,
  abs,
  is_nan,
  call,
  minimum,
  maximum,
  less,
  less_equal,
  equal,
  select,  // The second operand if the first is not 0, and otherwise the third.
};

struct Node {
  Op op;
  Real function = Real::identity;  // Of a call.
  std::array<int, 3> operands{-1, -1, -1};
  u64 bits = 0;         // Of a number, as a double.
  std::string decimal;  // Taken exactly.

  auto operator<=>(const Node&) const = default;
};

// Equal nodes are one, so that u - u is known to be 0. Functions that others can express are written in
// those, which leaves fewer for each arithmetic to provide.
class Formula {
 public:
  int variable(Op which);
  int number(double value);
  int decimal(std::string text);
  int make(Op op, int a = -1, int b = -1, int c = -1);
  int call(Real function, int a, int b = -1);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] int arity() const { return uses_y_ ? 2 : 1; }

  // The nodes on which the root depends, in order.
  [[nodiscard]] std::vector<int> needed() const;

  int root = 0;

  // The steps are to be rounded one by one, so none is traded for a more stable form.
  bool as_written = false;

  // The value of each node that depends on no variable. reference/ finds them, for kernels/ to use.
  std::vector<std::optional<Ball>> constants;

 private:
  int add(Node node);
  int power(int base, int exponent);
  std::optional<int> rewritten(Real function, int a, int b);
  [[nodiscard]] std::optional<double> value_of(int node) const;
  [[nodiscard]] bool is_call(int node, Real function) const;

  std::vector<Node> nodes_;
  std::map<Node, int> known_;
  bool uses_y_ = false;
};

}  // namespace ulplab
