#include <mutex>
#include <numeric>

#include "kernels/device/host_machine.hpp"
#include "kernels/sum/compose.hpp"
#include "kernels/sum/host_exact.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"

namespace ulplab::sum {
namespace {

// Sums the chunks of [0, n) with add(sum, begin, end). They are large, because each empties a table.
template <class AddChunk>
ExactSum exactly_by_chunks(size_t n, const AddChunk& add) {
  ExactSum total;
  std::mutex guard;
  parallel_chunks(
      n,
      [&](size_t begin, size_t end) {
        ExactSum part;
        add(part, begin, end);
        const std::scoped_lock lock(guard);
        total.merge(part);
      },
      size_t{1} << 21);
  return total;
}

template <class T>
class HostBackend {
 public:
  using M = HostMachine;
  Arena<M> scratch;

  template <class Step>
  static typename Step::State chain(Step step, const T* x, const T* y, size_t n, T* prefixes) {
    auto state = Step::start();
    if (y == nullptr) y = x;
    for (size_t i = 0; i < n; ++i) {
      state = step(state, x[i], y[i]);
      if constexpr (std::is_same_v<Step, Add<T>>) {
        if (prefixes != nullptr) prefixes[i] = state;
      }
    }
    return state;
  }

  template <class Step, bool Serial, class In>
  typename Step::State tree(const In* in, size_t n, size_t slot = 0) {
    using Lowest = Leaf<Step, Serial, In>;
    const size_t runs = (n + run_length - 1) / run_length;
    auto* const out = scratch.at<typename Step::State>(slot, runs);
    M::each(1, runs, [=](size_t /*row*/, size_t run) {
      out[run] = Lowest::fold(Lowest::load(in, n, run * run_length));
    });
    return runs == 1 ? out[0] : tree<Step, false>(out, runs, 1 - slot);
  }

  // A counting sort by the leading 15 bits, then each bucket on its own.
  const T* sort(const T* x, size_t n, bool descending) {
    const auto flip = static_cast<WordOf<T>>(descending ? format_of<T>().sign_mask() - 1 : 0);
    const auto key = [flip](T value) { return static_cast<WordOf<T>>(size_bits(value) ^ flip); };
    const auto bucket = [&](T value) { return static_cast<size_t>(key(value) >> ((8 * sizeof(T)) - 16)); };
    if (!sorted_) sorted_.emplace(format_of<T>(), n);
    T* const out = sorted_->values<T>().data();
    if (n < 1 << 12) {  // Far fewer than there are buckets.
      std::ranges::stable_sort(out, std::copy_n(x, n, out), {}, key);
      return out;
    }
    std::vector<size_t> ends(1 << 15);
    for (size_t i = 0; i < n; ++i) ++ends[bucket(x[i])];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
    for (size_t i = 0; i < n; ++i) out[ends[bucket(x[i])]++] = x[i];
    parallel_for(ends.size(), n < chunk_size ? ends.size() : 8, [&](size_t b) {
      const std::span values(out + (b == 0 ? 0 : ends[b - 1]), out + ends[b]);
      if (!std::ranges::is_sorted(values, {}, key)) std::ranges::stable_sort(values, {}, key);
    });
    return out;
  }

  static ExactSum exact_sum(const T* x, size_t n) {
    return exactly_by_chunks(
        n, [x](ExactSum& sum, size_t begin, size_t end) { add_exactly(std::span(x + begin, x + end), sum); });
  }

  static ExactSum exact_dot(const T* x, const T* y, size_t n) {
    return exactly_by_chunks(n, [x, y](ExactSum& sum, size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) sum.add_product(widened(x[i]), widened(y[i]));
    });
  }

  [[noreturn]] static T native_sum(Method /*method*/, const T* /*x*/, size_t /*n*/) {
    throw MachineError("this algorithm needs a GPU");
  }
  [[noreturn]] static void native_scan(const T* x, size_t n, T* /*out*/) {
    native_sum(Method::scan_cub, x, n);
  }

 private:
  std::optional<Array> sorted_;
};

}  // namespace

std::unique_ptr<Reducer> host_reducer(const Array& x, const Array* y) { return compose<HostBackend>(x, y); }

}  // namespace ulplab::sum
