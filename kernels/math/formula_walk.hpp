// A formula's value on the host, in the arithmetic of either screen. `Numbers` names its Number, and has
// call<F>(a, b), exact(double) and constant(Ball). The other operations are found beside the Number.
#pragma once

#include <utility>

#include "lab/formula/formula.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/numeric/fine.hpp"

namespace ulplab::math {

template <class Numbers>
auto call_of(Real function) {
  static constexpr auto calls = []<size_t... I>(std::index_sequence<I...>) {
    return std::array{Numbers::template call<static_cast<Real>(I)>...};
  }(std::make_index_sequence<real_count>());
  return calls.at(static_cast<size_t>(function));
}

// The formula must outlive it, and its constants must have been found. Any thread may call it.
template <class Numbers>
class FormulaWalk {
 public:
  using Number = typename Numbers::Number;

  explicit FormulaWalk(const Formula& formula) : formula_(&formula), order_(formula.needed()) {}

  Number operator()(double x, double y) const {
    thread_local std::vector<Number> values;
    values.resize(formula_->nodes().size());
    for (const int index : order_) {
      const Node& node = formula_->nodes()[index];
      const auto operand = [&](size_t k) { return values[std::max(node.operands[k], 0)]; };
      if (const auto& constant = formula_->constants[index]) {
        values[index] = Numbers::constant(*constant);
      } else if (node.op == Op::x || node.op == Op::y) {
        values[index] = Numbers::exact(node.op == Op::x ? x : y);
      } else {
        values[index] = value_of(node, operand(0), operand(1), operand(2));
      }
    }
    return values[formula_->root];
  }

 private:
  static Number value_of(const Node& node, Number a, Number b, Number c) {
    using namespace balls;
    using namespace fine;
    switch (node.op) {
      case Op::call: return call_of<Numbers>(node.function)(a, b);
      case Op::negate: return negate(a);
      case Op::abs: return absolute(a);
      case Op::is_nan: return test_nan(a);
      case Op::minimum:
      case Op::maximum: return extreme(a, b, node.op == Op::maximum ? 1 : -1);
      case Op::select: return select(a, b, c);
      default: return compare(a, b, node.op != Op::equal, node.op != Op::less);
    }
  }

  const Formula* formula_;
  std::vector<int> order_;
};

}  // namespace ulplab::math
