// The basic operations, in every rounding mode that the device has.
#include <cmath>

#include <fmt/ranges.h>

#include "experiments/ieee/cases.hpp"
#include "experiments/ieee/groups.hpp"
#include "reference/number.hpp"

namespace ulplab::ieee {
namespace {

struct Operation {
  const char* name;
  std::optional<Real> meaning;  // Nothing: the fused multiply-add.
  const char* stem;             // As in __fadd_rn.
  const char* narrow;           // For f16 and bf16.
};

constexpr std::array operations{Operation{"add", Real::add, "add", "__hadd_rn"},
                                Operation{"subtract", Real::subtract, "sub", "__hsub_rn"},
                                Operation{"multiply", Real::multiply, "mul", "__hmul_rn"},
                                Operation{"divide", Real::divide, "div", "__hdiv"},
                                Operation{"reciprocal", Real::reciprocal, "rcp", "hrcp"},
                                Operation{"sqrt", Real::sqrt, "sqrt", "hsqrt"},
                                Operation{"fma", std::nullopt, "", "__hfma"}};

template <class T>
std::function<u64(Operands)> host_operation(std::optional<Real> meaning) {
  if (meaning == Real::add) return on_host<T>([](T x, T y, T) -> T { return x + y; });
  if (meaning == Real::subtract) return on_host<T>([](T x, T y, T) -> T { return x - y; });
  if (meaning == Real::multiply) return on_host<T>([](T x, T y, T) -> T { return x * y; });
  if (meaning == Real::divide) return on_host<T>([](T x, T y, T) -> T { return x / y; });
  if (meaning == Real::reciprocal) return on_host<T>([](T x, T, T) -> T { return 1 / x; });
  if constexpr (sizeof(T) > 2) {
    if (meaning == Real::sqrt) return on_host<T>([](T x, T, T) { return std::sqrt(x); });
    return on_host<T>([](T x, T y, T z) { return std::fma(x, y, z); });
  }
  return nullptr;
}

std::string cuda_function(const Operation& operation, Format format, Rounding rounding) {
  if (format.bits() == 16) return operation.narrow;
  if (!operation.meaning) return fmt::format("__fma{}_{}", format == f32 ? "f" : "", suffix_of(rounding));
  return fmt::format("__{}{}_{}", format == f32 ? 'f' : 'd', operation.stem, suffix_of(rounding));
}

Check check_of(const Operation& operation, Format format, const char* reader, Rounding rounding) {
  const int count = operation.meaning ? arity(*operation.meaning) : 3;
  const std::string function = cuda_function(operation, format, rounding);
  const std::array words{'x', 'y', 'z'};
  const auto arguments = std::span(words).first(count);
  Check check{.subject = operation.name,
              .format = format,
              .params = {{"rounding", name_of(rounding)}},
              .probe = {fmt::format("bits({}({}({})))", function, reader,
                                    fmt::join(arguments, fmt::format("), {}(", reader))),
                        nullptr, rounding},
              .cases = [=](u64 seed) { return arithmetic_cases(format, count, seed); },
              .operands = format,
              .arity = count,
              .bounds = correct_rounding(rounding),
              .min_architecture = format == bf16 && !operation.meaning ? 80 : 0};
  if (format == f64) check.probe.host = host_operation<double>(operation.meaning);
  if (format == f32) check.probe.host = host_operation<float>(operation.meaning);
  if (format == f16) check.probe.host = host_operation<HostHalf>(operation.meaning);
  if (!operation.meaning) {
    check.truth = [=](std::array<double, 3> v, Operands /*words*/, double got, reference::Depth depth) {
      return reference::decide_fma(v[0], v[1], v[2], got, format, {rounding}, depth);
    };
    return check;
  }
  check.truth = truth_of(*operation.meaning, format, {rounding});
  if (format.bits() * count <= 32) {
    check.sweep = {operation.name,        format,
                   *operation.meaning,    fmt::format("{}({})", function, fmt::join(arguments, ", ")),
                   {{Measure::steps, 0}}, rounding};
  }
  return check;
}

}  // namespace

std::vector<Check> accuracy_checks() {
  std::vector<Check> checks;
  for (const auto& [format, reader] : {std::pair(f64, "F64"), {f32, "F32"}, {f16, "F16"}, {bf16, "BF16"}}) {
    for (const Operation& operation : operations) {
      // CUDA's 16-bit arithmetic only rounds to nearest.
      for (const Rounding rounding : std::span(ieee_roundings).first(format.bits() == 16 ? 1 : 4)) {
        checks.push_back(check_of(operation, format, reader, rounding));
      }
    }
  }
  return checks;
}

}  // namespace ulplab::ieee
