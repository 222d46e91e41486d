// The host's cores and memory, as a Machine.
#pragma once

#include <algorithm>

#include "kernels/device/machine.hpp"
#include "lab/array.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"
#include "lab/vectors.hpp"

namespace ulplab {

struct HostMachine {
  static constexpr bool is_host = true;

  // As on a GPU, a constant buffer has memory that is not.
  template <class T>
  class Buffer {
   public:
    Buffer() = default;
    explicit Buffer(size_t size) : words_(f64, ((size * sizeof(T)) + 7) / 8), size_(size) {}
    explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
      fetch(values.data(), {data(), size_});
    }

    [[nodiscard]] T* data() const { return words_.values<T>().data(); }
    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] std::vector<T> first(size_t count) const { return {data(), data() + count}; }
    void reserve(size_t size) {
      if (size > size_) *this = Buffer(size);
    }
    void clear() { std::fill_n(data(), size_, T{}); }
    void download(std::span<T> values) const { fetch(data(), values); }

   private:
    Array words_{f64, 0};
    size_t size_ = 0;
  };

  template <class T>
  static void fetch(const T* from, std::span<T> to) {
    parallel_chunks(to.size(),
                    [&](size_t begin, size_t end) { std::copy(from + begin, from + end, &to[begin]); });
  }

  template <class T>
  static void store(std::span<const T> from, T* to) {
    fetch(from.data(), std::span(to, from.size()));
  }

  template <class Step>
  static void each(size_t rows, size_t columns, size_t cost, const Step& step) {
    if (columns == 0) return;
    const auto piece = [&](size_t begin, size_t end) {
      vectorized([&] {
        const Step own = step;  // No store can change a copy, so its fields stay in registers.
        for (size_t row = begin / columns, column = begin % columns; begin < end; ++row, column = 0) {
          const size_t stop = std::min(columns, column + (end - begin));
          for (begin += stop - column; column < stop; ++column) own(row, column);
        }
      });
    };
    if (omp_in_parallel() != 0) return piece(0, rows * columns);
    parallel_chunks(rows * columns, piece, cost == 0 ? chunk_size : 1 + ((size_t{1} << 16) / (cost + 1)));
  }

  template <class Step>
  static void each(size_t rows, size_t columns, const Step& step) {
    each(rows, columns, 0, step);
  }

  static void finish() {}

  template <class Prepare, class Work>
  static double seconds(const Prepare& prepare, const Work& work) {
    prepare();
    const Stopwatch watch;
    work();
    return watch.seconds();
  }
};

}  // namespace ulplab
