#include <algorithm>

#include "kernels/lu/compose.hpp"
#include "kernels/lu/host_factor.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"
#include "lab/vectors.hpp"

namespace ulplab::lu {
namespace {

struct Host {
  template <class T>
  class Buffer {
   public:
    explicit Buffer(size_t size) : values_(size) {}
    explicit Buffer(std::span<const T> values) : values_(values.begin(), values.end()) {}

    [[nodiscard]] T* data() const { return values_.data(); }
    [[nodiscard]] size_t size() const { return values_.size(); }
    [[nodiscard]] std::vector<T> first(size_t count) const { return {data(), data() + count}; }
    void clear() { std::ranges::fill(values_, T{}); }
    void download(std::span<T> values) const { std::copy_n(data(), values.size(), values.begin()); }

   private:
    mutable std::vector<T> values_;  // As on a GPU, the handle is constant and the memory is not.
  };

  template <class Functor>
  static void each(u32 rows, u32 columns, const Functor& functor) {
    const auto piece = [&](size_t begin, size_t end) {
      vectorized([&] {
        for (auto i = static_cast<u32>(begin); i < end; ++i) {
          for (u32 j = 0; j < columns; ++j) functor(i, j);
        }
      });
    };
    parallel_chunks(rows, piece, 1 + (chunk_size / columns));
  }

  template <class Prepare, class Work>
  static double seconds(const Prepare& prepare, const Work& work) {
    prepare();
    const Stopwatch watch;
    work();
    return watch.seconds();
  }
};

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
  return solve<Host>(task, factorizer);
}

template <class T>
void mix(std::span<T> values, u32 n, u64 key) {
  Butterflies<Host, T>{butterfly_rotations<T>(n, key).data(), n}.mix(Square<T>{values.data(), n, n});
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
