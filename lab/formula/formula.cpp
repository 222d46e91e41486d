#include "lab/formula/formula.hpp"

#include <cmath>

namespace ulplab {

int Formula::add(Node node) {
  const auto [place, fresh] = known_.try_emplace(node, static_cast<int>(nodes_.size()));
  if (fresh) nodes_.push_back(std::move(node));
  return place->second;
}

int Formula::variable(Op which) {
  uses_y_ |= which == Op::y;
  return add({which});
}

int Formula::number(double value) { return add({.op = Op::number, .bits = bits_of(value)}); }
int Formula::decimal(std::string text) { return add({.op = Op::decimal, .decimal = std::move(text)}); }

std::optional<double> Formula::value_of(int node) const {
  return node >= 0 && nodes_[node].op == Op::number ? std::optional(double_of(nodes_[node].bits))
                                                    : std::nullopt;
}

bool Formula::is_call(int node, Real function) const {
  return nodes_[node].op == Op::call && nodes_[node].function == function;
}

int Formula::make(Op op, int a, int b, int c) {
  if (op == Op::negate && value_of(a)) return number(-value_of(a).value_or(0));
  if (a == b && op == Op::less) return number(0);
  if (a == b && (op == Op::equal || op == Op::less_equal))
    return make(Op::equal, make(Op::is_nan, a), number(0));
  return add({.op = op, .operands = {a, b, c}});
}

int Formula::power(int base, int exponent) {
  if (exponent < 0) return call(Real::divide, number(1), power(base, -exponent));
  if (exponent == 1) return base;
  const int half = power(base, exponent / 2);
  const int square = call(Real::multiply, half, half);
  return exponent % 2 == 0 ? square : call(Real::multiply, square, base);
}

// Each is an identity of real numbers that also holds at zeros, infinities and NaN.
std::optional<int> Formula::rewritten(Real function, int a, int b) {
  const auto over = [&](int denominator) { return call(Real::divide, number(1), denominator); };
  if (as_written && (function == Real::log || function == Real::log1p)) return std::nullopt;
  switch (function) {
    case Real::identity: return a;
    case Real::reciprocal: return over(a);
    case Real::rsqrt: return over(call(Real::sqrt, a));
    case Real::rcbrt: return over(call(Real::cbrt, a));
    case Real::rhypot: return over(call(Real::hypot, a, b));
    case Real::tan: return call(Real::divide, call(Real::sin, a), call(Real::cos, a));
    case Real::fdim:
      return make(Op::select, make(Op::less_equal, a, b), number(0), call(Real::subtract, a, b));
    case Real::normcdf:
      return call(Real::multiply, number(0.5),
                  call(Real::erfc, call(Real::divide, make(Op::negate, a), call(Real::sqrt, number(2)))));
    case Real::subtract:
      return a == b ? call(Real::multiply, number(0), make(Op::abs, a))
                    : call(Real::add, a, make(Op::negate, b));
    case Real::pow: {
      const double exponent = value_of(b).value_or(0);
      if (exponent == 0 || exponent != std::rint(exponent) || magnitude(exponent) > 64) return std::nullopt;
      return power(a, static_cast<int>(exponent));
    }
    case Real::log: {
      const auto [left, right, unused] = nodes_[a].operands;
      if (!is_call(a, Real::add) || (value_of(left) != 1 && value_of(right) != 1)) return std::nullopt;
      const int other = value_of(left) == 1 ? right : left;
      return is_call(other, Real::exp) ? std::optional(call(Real::log1p, other)) : std::nullopt;
    }
    case Real::log1p: {
      // log(1 + e^u) is near u where e^u is beyond every arithmetic.
      if (!is_call(a, Real::exp)) return std::nullopt;
      const int u = nodes_[a].operands[0];
      const int small = call(Real::exp, make(Op::negate, make(Op::abs, u)));
      return call(Real::add, make(Op::maximum, u, number(0)), add({Op::call, Real::log1p, {small, -1, -1}}));
    }
    default: return std::nullopt;
  }
}

int Formula::call(Real function, int a, int b) {
  if (const auto other = rewritten(function, a, b)) return *other;
  if ((function == Real::add || function == Real::multiply) && a > b) std::swap(a, b);
  return add({Op::call, function, {a, b, -1}});
}

std::vector<int> Formula::needed() const {
  std::vector<bool> used(root + 1);
  used[root] = true;
  std::vector<int> order;
  for (int node = root; node >= 0; --node) {
    if (!used[node]) continue;
    order.push_back(node);
    if (!constants.empty() && constants[node]) continue;
    for (const int operand : nodes_[node].operands) {
      if (operand >= 0) used[operand] = true;
    }
  }
  return {order.rbegin(), order.rend()};
}

}  // namespace ulplab
