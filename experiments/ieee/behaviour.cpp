// What the compiler and the hardware change, and two things that rounding does on any machine.
#include <fmt/format.h>

#include "experiments/ieee/cases.hpp"
#include "experiments/ieee/groups.hpp"
#include "reference/exact.hpp"
#include "reference/number.hpp"

namespace ulplab::ieee {
namespace {

using reference::Depth;

// The witness is given where one is known to show the behaviour, and is otherwise found in a sample.
struct Trial {
  const char* subject;
  Format format;
  std::string cuda;
  std::function<u64(Operands)> host;
  TrueOperation truth;
  int arity;
  std::optional<std::array<double, 3>> witness;
  const char* if_observed;
  const char* otherwise;

  [[nodiscard]] Check under(const char* flag, bool expected) const {
    Check check{.subject = subject,
                .format = format,
                .probe = {cuda, flag == nullptr ? host : nullptr},
                .operands = format,
                .arity = arity,
                .truth = truth,
                .behaviour = Behaviour{expected, if_observed, otherwise}};
    if (flag != nullptr) check.params["flags"] = check.probe.flags.emplace_back(flag);
    check.cases = [format = format, at = witness](u64 seed) {
      return at ? std::vector{words_of(format, (*at)[0], (*at)[1], (*at)[2])}
                : uniform_cases(format, 1, 4, 0, seed);
    };
    return check;
  }
};

reference::Decision sum_of_three(std::array<double, 3> values, Operands /*words*/, double got, Depth depth) {
  reference::Exact sum;
  for (const double value : values) sum.add(value);
  return sum.decide(got, f32, depth);
}

reference::Decision product_plus(std::array<double, 3> v, Operands /*words*/, double got, Depth depth) {
  return reference::decide_fma(v[0], v[1], v[2], got, f32, {}, depth);
}

Trial atomic_trial(const char* subject, Format format, const char* memory) {
  const char* const reader = format == f32 ? "F32" : "F64";
  return {subject,
          format,
          fmt::format("[&] {{ auto* p = ({0}*){1}; *(volatile {0}*)p = {2}(x); atomicAdd(p, {2}(y)); return "
                      "bits(*(volatile {0}*)p); }}()",
                      format == f32 ? "float" : "double", memory, reader),
          nullptr,
          truth_of(Real::add, format),
          2,
          {{format.min_subnormal(), 2 * format.min_subnormal(), 0}},
          "subnormals are flushed to zero",
          "subnormals are kept"};
}

}  // namespace

std::vector<Check> behaviour_checks() {
  constexpr auto fast = "--use_fast_math";
  constexpr auto inexact = "some results are not correctly rounded";
  constexpr auto exact = "every result tried is correctly rounded";
  const Trial contraction{"x*y+z",
                          f32,
                          "bits(F32(x) * F32(y) + F32(z))",
                          nullptr,
                          product_plus,
                          3,
                          {{1 + 0x1p-12, 1 + 0x1p-12, -1 - 0x1p-11}},
                          "the product is rounded before the addition",
                          "it is contracted into one FMA"};
  const Trial underflow{"x*y",
                        f32,
                        "bits(F32(x) * F32(y))",
                        on_host<float>([](float x, float y, float) { return x * y; }),
                        truth_of(Real::multiply, f32),
                        2,
                        {{0x1p-126, 0.5, 0}},
                        "subnormals are flushed to zero",
                        "subnormals are kept"};
  const Trial wide_underflow{"x*y",
                             f64,
                             "bits(F64(x) * F64(y))",
                             nullptr,
                             truth_of(Real::multiply, f64),
                             2,
                             {{0x1p-1022, 0.5, 0}},
                             underflow.if_observed,
                             underflow.otherwise};
  const Trial division{"x/y",
                       f32,
                       "bits(F32(x) / F32(y))",
                       on_host<float>([](float x, float y, float) { return x / y; }),
                       truth_of(Real::divide, f32),
                       2,
                       std::nullopt,
                       inexact,
                       exact};
  const Trial root{"sqrtf(x)",
                   f32,
                   "bits(sqrtf(F32(x)))",
                   on_host<float>([](float x, float, float) { return __builtin_sqrtf(x); }),
                   truth_of(Real::sqrt, f32),
                   1,
                   std::nullopt,
                   inexact,
                   exact};
  const Trial power{"powf(x,y)",
                    f32,
                    "bits(powf(F32(x), F32(y)))",
                    nullptr,
                    truth_of(Real::pow, f32),
                    2,
                    {{-1, 2, 0}},
                    "it becomes __powf, which gives NaN for a negative base",
                    "a negative base works"};
  const Trial sine{"sinf(x)",
                   f32,
                   "bits(sinf(F32(x)))",
                   nullptr,
                   truth_of(Real::sin, f32),
                   1,
                   {{0x1p-23, 0, 0}},
                   "it becomes __sinf, whose error is absolute",
                   "a small argument keeps its digits"};

  const auto left_first = on_host<float>([](float x, float y, float z) { return (x + y) + z; });
  constexpr auto left_text = "bits((F32(x) + F32(y)) + F32(z))";
  const Trial swamping{
      "swamping: (x+y)+z", f32,         left_text, left_first, sum_of_three, 3, {{0x1p24, 1, -0x1p24}},
      "y is lost in x",    "y survives"};
  const Trial left{
      "associativity: (x+y)+z", f32, left_text, left_first, sum_of_three, 3, {{1e8, -1e8, 1}}, "z is lost",
      "this grouping is exact"};
  const Trial right{"associativity: x+(y+z)",
                    f32,
                    "bits(F32(x) + (F32(y) + F32(z)))",
                    on_host<float>([](float x, float y, float z) { return x + (y + z); }),
                    sum_of_three,
                    3,
                    left.witness,
                    "this grouping loses z",
                    left.otherwise};

  return {contraction.under(nullptr, false),
          contraction.under("-fmad=false", true),
          underflow.under(nullptr, false),
          underflow.under("-ftz=true", true),
          underflow.under(fast, true),
          wide_underflow.under(fast, false),
          division.under(nullptr, false),
          division.under("-prec-div=false", true),
          division.under(fast, true),
          root.under(nullptr, false),
          root.under("-prec-sqrt=false", true),
          root.under(fast, true),
          power.under(nullptr, false),
          power.under(fast, true),
          sine.under(nullptr, false),
          sine.under(fast, true),
          atomic_trial("atomicAdd, global", f32, "global").under(nullptr, true),
          atomic_trial("atomicAdd, shared", f32, "shared").under(nullptr, false),
          atomic_trial("atomicAdd, global", f64, "global").under(nullptr, false),
          swamping.under(nullptr, true),
          left.under(nullptr, false),
          right.under(nullptr, true)};
}

}  // namespace ulplab::ieee
