// The algorithms, composed once from what a backend can do: chains, trees, parallel levels and sorts.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/device/machine.hpp"
#include "kernels/sum/reducer.hpp"
#include "kernels/sum/steps.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::sum {

// The time of the work. If it is quick, the first run only warms up.
template <class Work>
double seconds_of(const Work& work, bool repeat) {
  std::vector<double> times;
  const Stopwatch all;
  for (int run = 0; run == 0 || (repeat && run < 12 && all.seconds() < 0.1); ++run) {
    const Stopwatch watch;
    work();
    times.push_back(watch.seconds());
  }
  if (times.size() > 1) times.erase(times.begin());
  return median(times);
}

// A Backend has its machine `M`, an arena `scratch`, and the steps that each machine takes in its own way.
template <class Backend, class T>
class Composed final : public Reducer {
  using M = typename Backend::M;

 public:
  Composed(const Array& x, const Array* y)
      : n_(x.size()),
        x_(inputs_.template place<T>(x.values<T>())),
        y_(y != nullptr ? inputs_.template place<T>(y->values<T>()) : nullptr) {}

  Reduced run(const Algorithm& algorithm, bool timed) override {
    backend_.scratch = {};
    if (algorithm.sort != Sort::none && algorithm.sort != sort_) {
      sort_seconds_ =
          seconds_of([&] { sorted_ = backend_.sort(x_, n_, algorithm.sort == Sort::descending); }, timed);
      sort_ = algorithm.sort;
      backend_.scratch = {};
    }
    const T* const x = algorithm.sort == Sort::none ? x_ : sorted_;
    const Method method = algorithm.method;
    Reduced result;
    const T* prefixes = nullptr;
    const auto work = [&] {
      if (algorithm.is_exact()) {
        result.exact = method == Method::exact ? backend_.exact_sum(x, n_) : backend_.exact_dot(x, y_, n_);
      } else if (algorithm.operation == Operation::scan) {
        prefixes = scan(method, x);
        M::finish();
      } else {
        result.value = widened(reduce(method, x));
      }
    };
    result.seconds = seconds_of(work, timed) + (algorithm.sort == Sort::none ? 0 : sort_seconds_);
    if (prefixes != nullptr)
      M::fetch(prefixes, result.prefixes.emplace(format_of<T>(), n_).template values<T>());
    return result;
  }

 private:
  T reduce(Method method, const T* x) {
    const auto chain = [&](auto step) { return backend_.chain(step, x, y_, n_, nullptr); };
    const auto mean = [&] { return over_count(chain(Add<T>{}), n_); };
    switch (method) {
      case Method::sequential: return chain(Add<T>{});
      case Method::tree: return backend_.template tree<Add<T>, false>(x, n_);
      case Method::strided: return strided(x);
      case Method::coarsened: return backend_.template tree<Add<T>, true>(x, n_);
      case Method::kahan: return chain(Kahan<T>{}).value;
      case Method::neumaier: {
        const Split<T> state = chain(Compensated<T>{});
        return widened(state.error) == 0 ? state.value : state.value + state.error;
      }
      case Method::kahan_parallel: return corrected(backend_.template tree<Compensated<T>, true>(x, n_));
      case Method::dot: return chain(AddProduct<T, false>{});
      case Method::dot_fma: return chain(AddProduct<T, true>{});
      case Method::dot_compensated: return corrected(chain(CompensatedProduct<T>{}));
      case Method::one_pass: {
        const T centre = mean();
        return over_count(chain(AddSquare<T>{}), n_) - (centre * centre);
      }
      case Method::two_pass: return over_count(chain(AddSquare<T>{mean()}), n_);
      case Method::welford: return over_count(chain(Welford<T>{}).squares, n_);
      default: return backend_.native_sum(method, x, n_);
    }
  }

  T strided(const T* in) {
    T* const out = backend_.scratch.template at<T>(0, (n_ + 1) / 2);
    for (size_t count = n_; count > 1; count = (count + 1) / 2) {
      M::each(1, (count + 1) / 2, StridedLevel<T>{std::exchange(in, out), out, count});
    }
    T total{};
    M::fetch(in, std::span(&total, 1));
    return total;
  }

  const T* scan(Method method, const T* x) {
    T* out = backend_.scratch.template at<T>(0, n_);
    if (method == Method::scan_sequential) backend_.chain(Add<T>{}, x, y_, n_, out);
    if (method == Method::scan_cub) backend_.native_scan(x, n_, out);
    if (method == Method::kogge_stone) {
      T* spare = backend_.scratch.template at<T>(1, n_);
      for (size_t distance = 1; distance < n_; distance *= 2) {
        M::each(1, n_, ShiftedLevel<T>{x, out, distance});
        x = out;
        std::swap(out, spare);
      }
      return x;
    }
    if (method == Method::brent_kung) {
      const auto level = [&](size_t first, size_t distance) {
        if (first < n_)
          M::each(1, ((n_ - 1 - first) / (2 * distance)) + 1, SparseLevel<T>{out, first, distance});
      };
      M::each(1, n_, ShiftedLevel<T>{x, out, n_});
      for (size_t distance = 1; distance < n_; distance *= 2) level((2 * distance) - 1, distance);
      for (size_t distance = std::bit_floor(n_); distance > 0; distance /= 2)
        level((3 * distance) - 1, distance);
    }
    return out;
  }

  Backend backend_;
  Arena<M> inputs_;
  size_t n_;
  const T* x_;
  const T* y_;
  const T* sorted_ = nullptr;  // Kept for the next algorithm that sorts the same way.
  Sort sort_ = Sort::none;
  double sort_seconds_ = 0;
};

template <template <class> class Backend>
std::unique_ptr<Reducer> compose(const Array& x, const Array* y) {
  return x.visit([&]<class T>(std::span<T>) -> std::unique_ptr<Reducer> {
    return std::make_unique<Composed<Backend<T>, T>>(x, y);
  });
}

}  // namespace ulplab::sum
