#include "kernels/judge/compose.hpp"
#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {
namespace {

class Host {
 public:
  static constexpr size_t prefixes_at_once = honest_run;

  class Batch {
   public:
    void reset() { used_ = 0; }

    template <class T>
    T* take(size_t count) {
      const size_t size = count * sizeof(T) / sizeof(double);
      if (used_ == blocks_.size()) blocks_.emplace_back(f64, size);
      if (blocks_[used_].size() < size) blocks_[used_] = Array(f64, size);
      return blocks_[used_++].values<T>().data();
    }

    static const u64* place(std::span<const u64> lanes) { return lanes.data(); }

    template <class T>
    static void fetch(const T* from, std::span<T> to) {
      parallel_chunks(to.size(),
                      [&](size_t begin, size_t end) { std::copy(from + begin, from + end, &to[begin]); });
    }

   private:
    std::vector<Array> blocks_;
    size_t used_ = 0;
  };

  template <class T>
  static const T* place(std::span<const T> values) {
    return values.data();
  }

  // Each thread takes batches that fit its cache. Where those would be few, the threads share each step.
  template <class Work>
  void batches(size_t lanes, size_t room, const Work& work) {
    const size_t size = std::max<size_t>(1, (size_t{room > (1 << 16) ? 8U : 1U} << 20) / room);
    const size_t count = pieces_of(lanes, size);
    const auto one = [&](size_t index, Batch& batch) {
      batch.reset();
      work(batch, index * size, std::min(size, lanes - (index * size)));
    };
    if (count >= 2 * batches_.size()) {
      parallel_for(count, 1, [&](size_t index) { one(index, batches_[omp_get_thread_num()]); });
      return;
    }
    for (size_t index = 0; index < count; ++index) one(index, batches_[0]);
  }

  template <class Step>
  static void each(size_t rows, size_t columns, size_t cost, const Step& step) {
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
    parallel_chunks(rows * columns, piece, 1 + ((size_t{1} << 16) / (cost + 1)));
  }

 private:
  std::vector<Batch> batches_ = std::vector<Batch>(omp_get_max_threads());
};

}  // namespace

std::unique_ptr<Evaluator> host_evaluator(const Program& program) {
  return std::make_unique<Composed<Host>>(program);
}

}  // namespace ulplab::judge
