#include "lab/formula/builtins.hpp"

#include <algorithm>

#include "lab/text.hpp"

namespace ulplab {
namespace {

using Operands = std::array<int, 3>;

Builtin calling(Real function) {
  return {static_cast<size_t>(arity(function)),
          [=](Formula& f, Operands v) { return f.call(function, v[0], v[1]); }};
}

Builtin making(Op op, size_t arguments) {
  return {arguments, [=](Formula& f, Operands v) { return f.make(op, v[0], v[1]); }};
}

int copy_sign(Formula& f, Operands v) {
  const auto negative = [&](int node) { return f.make(Op::less, node, f.number(0)); };
  const int size = f.make(Op::abs, v[0]);
  // The reciprocal shows the sign of a zero.
  const int sign = f.make(Op::maximum, negative(v[1]), negative(f.call(Real::reciprocal, v[1])));
  return f.make(Op::select, sign, f.make(Op::negate, size), size);
}

// 1 + e^-u has no cancellation.
int over_logistic(Formula& f, int numerator, int u) {
  return f.call(Real::divide, numerator,
                f.call(Real::add, f.number(1), f.call(Real::exp, f.make(Op::negate, u))));
}

// x times a weight that falls faster than x grows, so that the limit at -inf is -0.
int gated(Formula& f, int x, int product) {
  return f.make(Op::select, f.make(Op::equal, x, f.number(-infinity())), f.number(-0.0), product);
}

std::optional<Builtin> activation_named(std::string_view name) {
  if (name == "sigmoid")
    return Builtin{1, [](Formula& f, Operands v) { return over_logistic(f, f.number(1), v[0]); }};
  if (name == "silu")
    return Builtin{1, [](Formula& f, Operands v) { return gated(f, v[0], over_logistic(f, v[0], v[0])); }};
  // Formula writes these two as x/2 erfc(-x / sqrt 2) and max(x, 0) + log1p(e^-|x|).
  if (name == "gelu") {
    return Builtin{1, [](Formula& f, Operands v) {
                     return gated(f, v[0], f.call(Real::multiply, v[0], f.call(Real::normcdf, v[0])));
                   }};
  }
  if (name == "softplus")
    return Builtin{1, [](Formula& f, Operands v) { return f.call(Real::log1p, f.call(Real::exp, v[0])); }};
  return std::nullopt;
}

}  // namespace

std::optional<Builtin> builtin_named(std::string_view name, std::optional<Real> meaning, bool truth) {
  // modf and frexp write through a pointer.
  if (meaning)
    return meaning == Real::fraction || meaning == Real::significand ? std::nullopt
                                                                     : std::optional(calling(*meaning));
  for (const char* rounding : {"_rn", "_rz", "_ru", "_rd"}) {
    if (name.starts_with("__") && name.ends_with(rounding)) name.remove_suffix(3);
  }
  static const std::vector<std::pair<std::string_view, Builtin>> table{
      {"abs fabs fabsf __habs", making(Op::abs, 1)},
      {"min fmin fminf __hmin", making(Op::minimum, 2)},
      {"max fmax fmaxf __hmax", making(Op::maximum, 2)},
      {"isnan", making(Op::is_nan, 1)},
      {"__hneg", making(Op::negate, 1)},
      {"__hadd", calling(Real::add)},
      {"__hsub", calling(Real::subtract)},
      {"__hmul", calling(Real::multiply)},
      {"__hdiv fdividef", calling(Real::divide)},
      {"__half2float __float2half __double2half __bfloat162float __float2bfloat16 __double2bfloat16 "
       "__double2float",
       calling(Real::identity)},
      {"copysign copysignf", {2, copy_sign}},
      {"fma fmaf __fma __fmaf __hfma",
       {3,
        [](Formula& f, Operands v) { return f.call(Real::add, f.call(Real::multiply, v[0], v[1]), v[2]); }}},
      {"ldexp ldexpf scalbn scalbnf",
       {2,
        [](Formula& f, Operands v) {
          return f.call(Real::multiply, v[0], f.call(Real::exp2, f.call(Real::trunc, v[1])));
        }}},
      {"isinf",
       {1, [](Formula& f,
              Operands v) { return f.make(Op::equal, f.make(Op::abs, v[0]), f.number(infinity())); }}},
      {"isfinite",
       {1, [](Formula& f,
              Operands v) { return f.make(Op::less, f.make(Op::abs, v[0]), f.number(infinity())); }}},
      {"__saturatef", {1, [](Formula& f, Operands v) {
                         return f.make(Op::minimum, f.make(Op::maximum, v[0], f.number(0)), f.number(1));
                       }}}};
  for (const auto& [names, builtin] : table) {
    if (std::ranges::count(split(names, ' '), name) > 0) return builtin;
  }
  return truth ? activation_named(name) : std::nullopt;
}

}  // namespace ulplab
