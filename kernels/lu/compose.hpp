// A whole solve, written once for any Machine. A Factorizer holds the factors in its memory.
#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/lu/butterfly.hpp"
#include "kernels/lu/solver.hpp"

namespace ulplab::lu {

// order[k] is the index that the swaps bring to place k.
inline std::vector<u32> order_after(const std::vector<u32>& swaps) {
  std::vector<u32> order(swaps.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t k = 0; k < swaps.size(); ++k) std::swap(order[k], order[swaps[k]]);
  return order;
}

inline std::vector<u32> no_swaps(u32 n) {
  std::vector<u32> swaps(n);
  std::iota(swaps.begin(), swaps.end(), 0);
  return swaps;
}

template <class T>
class Factorizer {
 public:
  Factorizer() = default;
  Factorizer(const Factorizer&) = delete;
  Factorizer& operator=(const Factorizer&) = delete;
  virtual ~Factorizer() = default;

  // Whether it keeps its matrix by columns.
  [[nodiscard]] virtual bool transposed() const { return false; }
  virtual void factor(Square<T> a, Pivoting pivoting) = 0;
  virtual void report_swaps(Solved& solved) const = 0;

  // v becomes U^-1 L^-1 v. Each entry receives its updates by fma, in the order in which the others become
  // known. `scratch` has room for n values.
  virtual void substitute(Square<T> factors, T* v, T* scratch) = 0;
};

template <Machine M, class T>
Solved solve(const Task& task, Factorizer<T>& factorizer) {
  using Values = typename M::template Buffer<T>;
  using Indices = typename M::template Buffer<u32>;
  const auto n = static_cast<u32>(task.b->size());
  const bool mixed = task.strategy.butterfly;
  const Values stored(std::span<const T>(task.a->values<T>()));
  const Values b(std::span<const T>(task.b->values<T>()));
  const auto table = mixed ? butterfly_rotations<T>(n, task.key) : std::vector<Rotation<T>>();
  const typename M::template Buffer<Rotation<T>> rotations{std::span(table)};
  const Butterflies<M, T> butterflies{rotations.data(), n};
  Values work(size_t{padded(n)} * padded(n));
  const Square<const T> a{stored.data(), n, n};
  const Square<T> factors{work.data(), n, padded(n)};

  Solved solved{.factors = Array(task.a->format(), task.a->size())};
  solved.factor_seconds = M::seconds(
      [&] {
        work.clear();
        M::each(n, n, Copy<T>{a, factors, factorizer.transposed()});
      },
      [&] {
        if (mixed) butterflies.mix(factors);
        factorizer.factor(factors, task.strategy.pivoting);
      });
  factorizer.report_swaps(solved);

  std::vector<u32> places(n);
  for (u32 k = 0; const u32 column : order_after(solved.column_swaps)) places[column] = k++;
  const Indices row_order{std::span<const u32>(order_after(solved.row_swaps))};
  const Indices column_places{std::span<const u32>(places)};
  const Values iterates((task.refinements + 1) * n);
  const Values scratch(n);
  const Values permuted(n);
  solved.solve_seconds = M::seconds([] {},
                                    [&] {
                                      for (u64 step = 0; step <= task.refinements; ++step) {
                                        T* const x = iterates.data() + (step * n);
                                        if (step == 0) M::each(1, n, Copy<T>{{b.data(), n, 0}, {x, n, 0}});
                                        if (step > 0) M::each(1, n, Residual<T>{a, b.data(), x - n, x});
                                        if (mixed) butterflies.mix(x);
                                        M::each(1, n, Gather<T>{x, row_order.data(), permuted.data()});
                                        factorizer.substitute(factors, permuted.data(), scratch.data());
                                        M::each(1, n, Gather<T>{permuted.data(), column_places.data(), x});
                                        if (mixed) butterflies.unmix(x);
                                        if (step > 0) M::each(1, n, Add<T>{x - n, x});
                                      }
                                    });

  const std::vector<T> all = iterates.first(iterates.size());
  for (u64 step = 0; step <= task.refinements; ++step) {
    const Array& x = solved.iterates.emplace_back(task.a->format(), n);
    std::copy_n(&all[step * n], n, x.values<T>().begin());
  }
  // A itself is no longer needed, so its memory takes the factors without their padding.
  M::each(n, n, Copy<T>{{work.data(), n, padded(n)}, {stored.data(), n, n}, factorizer.transposed()});
  stored.download(solved.factors.values<T>());
  return solved;
}

}  // namespace ulplab::lu
