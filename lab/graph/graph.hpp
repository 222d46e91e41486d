// A function of arrays over the real numbers. Its nodes also say how the reference would have rounded them.
#pragma once

#include <array>

#include "lab/graph/view.hpp"
#include "lab/numeric/double_double.hpp"
#include "lab/numeric/real.hpp"

namespace ulplab::graph {

// clang-format off
enum class Kind : unsigned char {
  input, iota,  // They are read where they lie. An iota's value is its address.

  // Elementwise: each operand has the node's shape. A comparison gives 1 or 0, and is false of a NaN.
  constant, copy, negate, abs, is_nan, less, less_equal, equal,
  minimum, maximum,  // They keep a NaN.
  select,            // The second operand where the first is not 0, and the third elsewhere.
  add, subtract, multiply, divide, call,
  cast,    // It changes no real number, and rounds in the reference.
  stored,  // The same, and a fused kernel may round there too.
  scalar,  // The same, of a number that only some libraries round to the type of the arrays beside it.

  // Along the operands' last axis, which the node lacks, unless it is a scan.
  largest, sum, scan,
  product,  // The first operand is constant along the node's last axis, and the second along the one before.

  gather,            // Of a list, at indices that have the node's shape.
  put, scatter_add,  // The first operand, with the third written or added at the addresses in the second.
  opaque,            // The caller evaluates it.
};
// clang-format on

constexpr bool is_comparison(Kind kind) {
  return kind == Kind::less || kind == Kind::less_equal || kind == Kind::equal || kind == Kind::is_nan;
}

// As its second operand.
constexpr bool takes_indices(Kind kind) {
  return kind == Kind::gather || kind == Kind::put || kind == Kind::scatter_add;
}

constexpr bool is_accumulation(Kind kind) {
  return kind == Kind::sum || kind == Kind::scan || kind == Kind::product;
}

// Whether its result can be a number that its operands' format does not hold.
constexpr bool rounds(Kind kind) {
  switch (kind) {
    case Kind::input:
    case Kind::iota:
    case Kind::copy:
    case Kind::negate:
    case Kind::abs:
    case Kind::is_nan:
    case Kind::less:
    case Kind::less_equal:
    case Kind::equal:
    case Kind::minimum:
    case Kind::maximum:
    case Kind::select:
    case Kind::largest:
    case Kind::gather:
    case Kind::put: return false;
    case Kind::constant:
    case Kind::add:
    case Kind::subtract:
    case Kind::multiply:
    case Kind::divide:
    case Kind::call:
    case Kind::cast:
    case Kind::stored:
    case Kind::scalar:
    case Kind::sum:
    case Kind::scan:
    case Kind::product:
    case Kind::scatter_add:
    case Kind::opaque: break;
  }
  return true;
}

// A format, or nothing for whole numbers, which are never rounded.
using Type = std::optional<Format>;

// Whether every value of the first format is one of the second.
constexpr bool fits(Format format, Format in) {
  return format.precision() <= in.precision() && format.emax() <= in.emax();
}

struct Node {
  Kind kind;
  Extents shape;
  std::vector<View> operands;  // Of earlier nodes.
  Type type;                   // Of its values, in the reference.

  Real function = Real::identity;  // Of a call.
  size_t index = 0;                // Of an input, or of an opaque step.
  Type stored;                     // Of an input or a quantiser: its own format, for which `type` may stand.
  DoubleDouble value;              // Of a constant.
  std::string text;  // A constant's decimal digits or "pi", if no double holds it; an opaque step's name.

  // What follows from the nodes before it.
  Type narrowest;      // Of the inputs on which it depends.
  bool wide = false;   // One of those is f64.
  bool exact = false;  // No step up to it rounds.

  bool inner = false;      // A product whose length is not the one over which the operation is tiled.
  bool convolves = false;  // A product that stands for a convolution.
  bool scaled = false;     // A product of quantised factors and their scales.
  u64 scaled_run = 0;      // If those change along its length, the terms that share them.
  std::array<bool, 2> dequantised{};  // Such a factor has been given its scales, and bf16 may not hold it.
  bool last = false;                  // Only an output reads it, so its rounding is that of the output.
  bool steers = false;                // A comparison, a function with jumps or an index depends on it.

  [[nodiscard]] u64 size() const { return count_of(shape); }
  [[nodiscard]] u64 length() const { return operands[0].shape.back(); }  // Of an accumulation.
};

// The most axes of more than one element that a view may have.
inline constexpr size_t rank_limit = 16;

// MPFR follows a graph by recursion.
inline constexpr size_t node_limit = 20000;

// The scales of one factor of a product. All three have the length of the product as their last axis.
struct BlockScales {
  Extents shape;  // The factor's.
  Extents block;
  View scales;

  // That of the scale of the factor's element with this index in C order.
  [[nodiscard]] i64 address(u64 index) const;
};

struct ScaledProduct {
  int product = 0;
  std::array<std::optional<BlockScales>, 2> factors;
  std::vector<int> scales;  // All the nodes that are, global ones too.
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<ScaledProduct> scaled;

  // The nodes on which these depend, and they themselves, in order.
  [[nodiscard]] std::vector<int> needed(std::span<const int> roots) const;

  // Whether each operand is an input.
  [[nodiscard]] bool reads_inputs(const Node& node) const;

  // Whether it jumps where a rounded operand crosses some value.
  [[nodiscard]] bool decides(const Node& node) const;
};

}  // namespace ulplab::graph
