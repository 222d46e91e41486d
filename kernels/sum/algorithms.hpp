// The reductions under test. docs/sum.md gives the order of operations of each.
#pragma once

#include <array>
#include <string_view>

namespace ulplab::sum {

// A mean is a sum, divided.
enum class Operation : unsigned char { sum, mean, dot, variance, scan };

// clang-format off
enum class Method : unsigned char {
  sequential, tree, strided, coarsened, kahan, neumaier, kahan_parallel, atomic, cub, exact,
  dot, dot_fma, dot_compensated, dot_exact,
  one_pass, two_pass, welford,
  scan_sequential, kogge_stone, brent_kung, scan_cub,
};
// clang-format on

// By magnitude, and stable.
enum class Sort : unsigned char { none, ascending, descending };

// The values that a thread adds serially in `tree-coarsened` and `kahan-parallel`.
inline constexpr int run_length = 16;

struct Algorithm {
  Operation operation;
  std::string_view name;
  Method method;
  Sort sort = Sort::none;

  [[nodiscard]] bool gpu_only() const {
    return method == Method::atomic || method == Method::cub || method == Method::scan_cub;
  }
  [[nodiscard]] bool has_runs() const {
    return method == Method::coarsened || method == Method::kahan_parallel;
  }
  [[nodiscard]] bool is_exact() const { return method == Method::exact || method == Method::dot_exact; }
};

inline constexpr auto algorithms = std::to_array<Algorithm>({
    {Operation::sum, "sequential", Method::sequential},
    {Operation::sum, "tree", Method::tree},
    {Operation::sum, "tree-strided", Method::strided},
    {Operation::sum, "tree-coarsened", Method::coarsened},
    {Operation::sum, "sorted", Method::sequential, Sort::ascending},
    {Operation::sum, "sorted-tree", Method::tree, Sort::ascending},
    {Operation::sum, "sorted-tree-strided", Method::strided, Sort::ascending},
    {Operation::sum, "descending", Method::sequential, Sort::descending},
    {Operation::sum, "descending-tree", Method::tree, Sort::descending},
    {Operation::sum, "descending-tree-strided", Method::strided, Sort::descending},
    {Operation::sum, "kahan", Method::kahan},
    {Operation::sum, "neumaier", Method::neumaier},
    {Operation::sum, "kahan-parallel", Method::kahan_parallel},
    {Operation::sum, "atomic", Method::atomic},
    {Operation::sum, "cub", Method::cub},
    {Operation::sum, "exact", Method::exact},
    {Operation::dot, "sequential", Method::dot},
    {Operation::dot, "fma", Method::dot_fma},
    {Operation::dot, "compensated", Method::dot_compensated},
    {Operation::dot, "exact", Method::dot_exact},
    {Operation::variance, "one-pass", Method::one_pass},
    {Operation::variance, "two-pass", Method::two_pass},
    {Operation::variance, "welford", Method::welford},
    {Operation::scan, "sequential", Method::scan_sequential},
    {Operation::scan, "kogge-stone", Method::kogge_stone},
    {Operation::scan, "brent-kung", Method::brent_kung},
    {Operation::scan, "cub", Method::scan_cub},
});

}  // namespace ulplab::sum
