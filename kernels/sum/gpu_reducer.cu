#include "kernels/device/gpu_machine.cuh"
#include "kernels/sum/compose.hpp"
#include "kernels/sum/gpu_kernels.cuh"
#include "kernels/sum/gpu_library.hpp"

namespace ulplab::sum {
namespace {

// The terms in one launch. The other kernels pass over the data once, at the speed of memory.
constexpr size_t chain_slice = 1 << 15;
// A 16-bit atomic is a loop of compare-and-swap, whose time grows with the square of the threads that
// contend.
template <class T>
constexpr size_t atomic_slice = sizeof(T) == 2 ? 1 << 10 : 1 << 20;
constexpr size_t exact_dot_slice = 1 << 24;

using gpu::launch;

template <class Word>
struct Flip {
  const Word* in;
  Word* out;
  Word mask;
  __device__ void operator()(size_t /*row*/, size_t i) const { out[i] = in[i] ^ mask; }
};

// Merges sum i + half into sum i.
struct MergeHalves {
  ExactSum* sums;
  size_t half;
  __device__ void operator()(size_t /*row*/, size_t i) const { sums[i].merge(sums[i + half]); }
};

template <class T>
class GpuBackend {
 public:
  using M = gpu::GpuMachine;
  Arena<M> scratch;

  template <class Step>
  typename Step::State chain(Step step, const T* x, const T* y, size_t n, T* prefixes) {
    auto* const result = scratch.at<typename Step::State>(1, 1);
    scratch.block(1).clear();  // A state may have padding.
    gpu::in_slices(n, chain_slice, [&](size_t first, size_t count) {
      launch(chain_kernel<Step, T>, 1, 512, step, x + first, y != nullptr ? y + first : y, count,
             prefixes != nullptr ? prefixes + first : prefixes, result, first > 0);
    });
    return one(result);
  }

  template <class Step, bool Serial, class In>
  typename Step::State tree(const In* in, size_t n, size_t slot = 0) {
    const size_t blocks = pieces(n, size_t{block_threads} * run_length);
    auto* const out = scratch.at<typename Step::State>(slot, blocks);
    launch(tree_kernel<Step, Serial, In>, blocks, block_threads, in, n, out);
    return blocks == 1 ? one(out) : tree<Step, false>(out, blocks, 1 - slot);
  }

  // With the size bits flipped, ascending order is descending order.
  const T* sort(const T* x, size_t n, bool descending) {
    using Word = WordOf<T>;
    const auto mask = static_cast<Word>(descending ? format_of<T>().sign_mask() - 1 : 0);
    sorted_.reserve(n);
    M::each(1, n, Flip<Word>{reinterpret_cast<const Word*>(x), sorted_.data(), mask});
    M::each(1, n,
            Flip<Word>{sort_below_top_bit(sorted_.data(), scratch.at<Word>(0, n), n, scratch.block(1)),
                       sorted_.data(), mask});
    M::finish();
    return reinterpret_cast<const T*>(sorted_.data());
  }

  ExactSum exact_sum(const T* x, size_t n) {
    auto* const totals = scratch.at<BinTotals<BinsFor<T>>>(0, 1);
    gpu::check(enqueue_totals(x, n, totals, nullptr), "launching a kernel");
    return one(totals).sum();
  }

  ExactSum exact_dot(const T* x, const T* y, size_t n) {
    const size_t threads = std::clamp<size_t>(std::bit_floor(n / 256), block_threads, 1 << 15);
    auto* const sums = scratch.at<ExactSum>(0, threads);
    gpu::in_slices(n, exact_dot_slice, [&](size_t first, size_t count) {
      launch(exact_dot_kernel<T>, threads / block_threads, block_threads, x + first, y + first, count, sums,
             first > 0);
    });
    for (size_t half = threads / 2; half > 0; half /= 2) M::each(1, half, MergeHalves{sums, half});
    return one(sums);
  }

  T native_sum(Method method, const T* x, size_t n) {
    // Two values, because a 16-bit atomic works on a whole word.
    T* const total = scratch.at<T>(0, 2);
    if (method == Method::cub) {
      Cub<T>::sum(x, n, total, scratch.block(1));
    } else {
      scratch.block(0).clear();
      gpu::in_slices(n, atomic_slice<T>, [&](size_t first, size_t count) {
        launch(atomic_kernel<T>, pieces(count, block_threads), block_threads, x + first, count, total);
      });
    }
    return one(total);
  }

  void native_scan(const T* x, size_t n, T* out) { Cub<T>::scan(x, n, out, scratch.block(1)); }

 private:
  template <class U>
  static U one(const U* from) {
    U value{};
    M::fetch(from, std::span(&value, 1));
    return value;
  }

  gpu::Buffer<WordOf<T>> sorted_;
};

}  // namespace

std::unique_ptr<Reducer> gpu_reducer(const Array& x, const Array* y, const Gpu& gpu) {
  start_gpu(gpu);
  return compose<GpuBackend>(x, y);
}

}  // namespace ulplab::sum
