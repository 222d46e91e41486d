// An array operation as data: a short list of steps on vectors, run once for each lane. A lane is what makes
// one row of the result. kernels/judge evaluates it in floating point and reference/ in MPFR.
#pragma once

#include <vector>

#include "lab/array.hpp"

namespace ulplab {

// A matrix is stored in strips of this many columns, with zeros after the last.
inline constexpr size_t strip_width = 4;

ULPLAB_HD constexpr size_t strip_of(size_t columns) { return columns == 1 ? 1 : strip_width; }

// With the padding of the last strip.
ULPLAB_HD constexpr size_t padded_columns(size_t columns) {
  return (columns + strip_of(columns) - 1) / strip_of(columns) * strip_of(columns);
}

ULPLAB_HD constexpr size_t place_in_strips(size_t i, size_t j, size_t length, size_t columns) {
  const size_t strip = strip_of(columns);
  return (j / strip * strip * length) + (i * strip) + (j % strip);
}

struct Program {
  // A vector or a matrix for each lane. Lanes may share one.
  struct Table {
    Format format;
    Array values;             // Doubles.
    std::vector<u64> starts;  // By lane.
    size_t length;
    size_t columns;
    double quantum;  // A power of two that divides every finite value.
    double largest;  // Of the finite sizes.

    [[nodiscard]] double at(size_t lane, size_t i, size_t j = 0) const {
      return values.values<double>()[starts[lane] + place_in_strips(i, j, length, columns)];
    }
  };

  // Arithmetic is element by element, and a vector of width 1 stands for as many copies as it takes.
  enum class Step : unsigned char {
    input,
    constant,
    add,
    subtract,
    multiply,
    divide,
    exp,
    log,
    sqrt,
    shift,         // The largest element, or near it: the result must not depend on it in real arithmetic.
    finite_shift,  // The same, but 0 in place of an infinity.
    sum,
    times,  // The vector times its lane's matrix.
    scan,
  };

  struct Node {
    Step step;
    size_t width;
    int a = -1;
    int b = -1;
    int table = -1;
    double constant = 0;
    bool inner = false;  // A product that does not run along the operation's own axis.
  };

  // The nodes on which the root depends, operands first.
  [[nodiscard]] std::vector<int> needed(int root) const {
    std::vector<bool> used(root + 1);
    std::vector<int> order;
    used[root] = true;
    for (int node = root; node >= 0; --node) {
      if (!used[node]) continue;
      order.insert(order.begin(), node);
      for (const int operand : {nodes[node].a, nodes[node].b}) {
        if (operand >= 0) used[operand] = true;
      }
    }
    return order;
  }

  // The work of one lane, in multiply-adds.
  [[nodiscard]] u64 cost(int root) const {
    u64 products = 0;
    size_t widest = 1;
    for (const int index : needed(root)) {
      const Node& node = nodes[index];
      widest = larger(widest, node.width);
      if (node.step == Step::times) products += node.width * nodes[node.a].width;
    }
    return products + (4 * widest);
  }

  std::vector<Node> nodes;
  std::vector<Table> tables;
};

}  // namespace ulplab
