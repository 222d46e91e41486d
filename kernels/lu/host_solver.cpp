#include <algorithm>

#include "kernels/device/host_machine.hpp"
#include "kernels/lu/compose.hpp"
#include "kernels/lu/host_factor.hpp"

namespace ulplab::lu {
namespace {

template <class T>
class HostFactorizer final : public Factorizer<T> {
 public:
  void factor(Square<T> a, Pivoting pivoting) override {
    row_swaps_ = column_swaps_ = no_swaps(a.n);
    host_factor(a, pivoting, row_swaps_, column_swaps_);
  }

  void report_swaps(Solved& solved) const override {
    solved.row_swaps = row_swaps_;
    solved.column_swaps = column_swaps_;
  }

  void substitute(Square<T> factors, T* v, T* /*scratch*/) override {
    vectorized([&] {
      for (size_t i = 0; i < factors.n; ++i) {
        T rest = v[i];
        for (size_t k = 0; k < i; ++k) rest = fused(-factors[i][k], v[k], rest);
        v[i] = rest;
      }
      for (size_t i = factors.n; i-- > 0;) {
        T rest = v[i];
        for (size_t k = factors.n - 1; k > i; --k) rest = fused(-factors[i][k], v[k], rest);
        v[i] = rest / factors[i][i];
      }
    });
  }

 private:
  std::vector<u32> row_swaps_;
  std::vector<u32> column_swaps_;
};

template <class T>
Solved solve_in(const Task& task) {
  HostFactorizer<T> factorizer;
  return solve<HostMachine>(task, factorizer);
}

template <class T>
void mix(std::span<T> values, u32 n, u64 key) {
  Butterflies<HostMachine, T>{butterfly_rotations<T>(n, key).data(), n}.mix(Square<T>{values.data(), n, n});
}

}  // namespace

Solved host_solve(const Task& task) {
  return task.a->format() == f64 ? solve_in<double>(task) : solve_in<float>(task);
}

Array butterflied(const Array& a, size_t n, u64 key) {
  Array mixed = a.in(a.format());
  if (a.format() == f64) mix(mixed.values<double>(), n, key);
  if (a.format() == f32) mix(mixed.values<float>(), n, key);
  return mixed;
}

}  // namespace ulplab::lu
