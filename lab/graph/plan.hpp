// What must be computed for a part of an output. Each node is asked for one range of its addresses, so a
// graph whose leading axes are independent is evaluated in slices, and any other is evaluated whole.
#pragma once

#include "lab/graph/graph.hpp"

namespace ulplab::graph {

// The most values of a product's second factor that are copied at a time, unless one row has more.
inline constexpr u64 factor_band = 1 << 24;

// A range of addresses.
struct Window {
  u64 first = 0;
  u64 count = 0;

  [[nodiscard]] u64 end() const { return first + count; }
  [[nodiscard]] bool holds(u64 address) const { return address - first < count; }
  bool operator==(const Window&) const = default;
};

struct Demand {
  int node;
  Window window;
};

struct Plan {
  std::vector<int> order;
  std::vector<Window> windows;  // By node. Each is a box: one axis is cut, and those before it are fixed.
  std::vector<int> last_use;    // By node. That of a demanded one is never reached.

  double elements = 0;  // That it computes, outside products.
  double products = 0;  // Multiply-adds.
  double peak = 0;      // The most values that it holds at once.
};

Plan plan_for(const Graph& graph, std::span<const Demand> demands);

// The part of a node's operand that a window of the node reads.
View operand_in(const Node& node, size_t operand, Window window);

// Boxes of at most `most` elements that cover the shape, in order. A row is cut only at multiples of `unit`.
class Boxes {
 public:
  Boxes(const Extents& shape, u64 most, u64 unit = 1);

  [[nodiscard]] u64 count() const { return runs_ * per_run_; }
  [[nodiscard]] Window operator[](u64 index) const;
  [[nodiscard]] Window holding(u64 address) const;

 private:
  u64 run_ = 1;  // The elements of the axis that is cut, and of those after it.
  u64 size_ = 1;
  u64 runs_ = 1;
  u64 per_run_ = 1;
};

// At most how many operations MPFR needs for one element of the node. It is infinite past an opaque one.
double element_cost(const Graph& graph, int node);

}  // namespace ulplab::graph
