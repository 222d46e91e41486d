#include "kernels/math/formula_screen.hpp"

#include <utility>

#include <fmt/format.h>

#include "kernels/math/ball_functions.hpp"

namespace ulplab::math {
namespace {

template <Real F>
Ball ball_call(Ball a, [[maybe_unused]] Ball b) {
  if constexpr (arity(F) == 1) {
    return balls::apply<F>(a);
  } else {
    return balls::apply<F>(a, b);
  }
}

Ball ball_of(const Node& node, Ball a, Ball b, Ball c) {
  switch (node.op) {
    case Op::call: return host_ball(node.function, a, b);
    case Op::negate: return balls::negate(a);
    case Op::abs: return balls::absolute(a);
    case Op::is_nan: return balls::test_nan(a);
    case Op::minimum:
    case Op::maximum: return balls::extreme(a, b, node.op == Op::maximum ? 1 : -1);
    case Op::select: return balls::select(a, b, c);
    default: return balls::compare(a, b, node.op != Op::equal, node.op != Op::less);
  }
}

std::string statement_of(const Node& node) {
  const auto [a, b, c] = node.operands;
  switch (node.op) {
    case Op::x: return "exact(x)";
    case Op::y: return "exact(y)";
    case Op::call:
      return fmt::format("apply<Real({})>(v{}{})", static_cast<int>(node.function), a,
                         b < 0 ? "" : fmt::format(", v{}", b));
    case Op::negate: return fmt::format("negate(v{})", a);
    case Op::abs: return fmt::format("absolute(v{})", a);
    case Op::is_nan: return fmt::format("test_nan(v{})", a);
    case Op::minimum:
    case Op::maximum: return fmt::format("extreme(v{}, v{}, {})", a, b, node.op == Op::maximum ? 1 : -1);
    case Op::select: return fmt::format("select(v{}, v{}, v{})", a, b, c);
    default: return fmt::format("compare(v{}, v{}, {}, {})", a, b, node.op != Op::equal, node.op != Op::less);
  }
}

}  // namespace

Ball host_ball(Real function, Ball a, Ball b) {
  static constexpr auto calls = []<size_t... I>(std::index_sequence<I...>) {
    return std::array{ball_call<static_cast<Real>(I)>...};
  }(std::make_index_sequence<real_count>());
  return calls[static_cast<size_t>(function)](a, b);
}

std::function<Ball(double, double)> host_balls(const Formula& formula) {
  return [&formula, order = formula.needed()](double x, double y) {
    thread_local std::vector<Ball> values;
    values.resize(formula.nodes().size());
    for (const int index : order) {
      const Node& node = formula.nodes()[index];
      const auto operand = [&](size_t k) { return values[std::max(node.operands[k], 0)]; };
      if (const auto& constant = formula.constants[index]) {
        values[index] = *constant;
      } else if (node.op == Op::x || node.op == Op::y) {
        values[index] = balls::exact(node.op == Op::x ? x : y);
      } else {
        values[index] = ball_of(node, operand(0), operand(1), operand(2));
      }
    }
    return values[formula.root];
  };
}

std::string screen_statements(const Formula& formula) {
  std::string text = "using namespace balls;\n";
  for (const int index : formula.needed()) {
    const auto& constant = formula.constants[index];
    text += fmt::format("const Ball v{} = {};\n", index,
                        constant ? fmt::format("{{double_of({}ULL), {{double_of({}ULL), double_of({}ULL)}}}}",
                                               bits_of(constant->head), bits_of(constant->tail.low),
                                               bits_of(constant->tail.high))
                                 : statement_of(formula.nodes()[index]));
  }
  return text + fmt::format("return enclosure_of(v{});", formula.root);
}

}  // namespace ulplab::math
