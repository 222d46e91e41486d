// What each algorithm does with one more term, written once for the host and the GPU. A step has a State,
// the state before any term, and a call that takes x and, in a dot product, y.
#pragma once

#include <array>

#include "kernels/sum/algorithms.hpp"
#include "lab/numeric/dot2.hpp"

namespace ulplab::sum {

template <class T>
struct Add {
  using State = T;
  ULPLAB_HD static State start() { return negative_zero<T>(); }
  ULPLAB_HD State operator()(State s, T x, T /*y*/) const { return s + x; }
  ULPLAB_HD static State merge(State a, State b) { return a + b; }
};

// Kahan (1965). `error` is what the last addition added too much.
template <class T>
struct Kahan {
  using State = Split<T>;
  ULPLAB_HD static State start() { return {negative_zero<T>(), T{}}; }
  ULPLAB_HD State operator()(State s, T x, T /*y*/) const {
    const T corrected = x - s.error;
    const T total = s.value + corrected;
    return {total, (total - s.value) - corrected};
  }
};

// Neumaier (1974). The errors are exact, even when the term is larger than the sum, and are summed apart.
// A merge keeps both sides' errors and adds its own.
template <class T>
struct Compensated {
  using State = Split<T>;
  ULPLAB_HD static State start() { return {negative_zero<T>(), T{}}; }
  ULPLAB_HD State operator()(State s, T x, T /*y*/) const {
    const auto [total, error] = two_sum(s.value, x);
    return {total, s.error + error};
  }
  ULPLAB_HD static State merge(State a, State b) {
    const auto [total, error] = two_sum(a.value, b.value);
    return {total, (a.error + b.error) + error};
  }
};

// An infinite sum has a NaN for its error, and a zero error must not change the sign of a zero.
template <class T>
T corrected(Split<T> s) {
  return is_finite(widened(s.value)) && widened(s.error) != 0 ? s.value + s.error : s.value;
}

template <class T, bool Fuse>
struct AddProduct {
  using State = T;
  ULPLAB_HD static State start() { return negative_zero<T>(); }
  ULPLAB_HD State operator()(State s, T x, T y) const { return Fuse ? fused(x, y, s) : s + (x * y); }
};

template <class T>
struct CompensatedProduct {
  using State = Split<T>;
  ULPLAB_HD static State start() { return {negative_zero<T>(), T{}}; }
  ULPLAB_HD State operator()(State s, T x, T y) const {
    dot2_step(s.value, s.error, x, y);
    return s;
  }
};

template <class T>
struct AddSquare {
  using State = T;
  T centre;
  ULPLAB_HD static State start() { return T{}; }
  ULPLAB_HD State operator()(State s, T x, T /*y*/) const { return s + ((x - centre) * (x - centre)); }
};

// Welford (1962).
template <class T>
struct Welford {
  struct State {
    u64 count;
    T mean;
    T squares;
  };
  ULPLAB_HD static State start() { return {}; }
  ULPLAB_HD State operator()(State s, T x, T /*y*/) const {
    const T offset = x - s.mean;
    const T mean = s.mean + over_count(offset, s.count + 1);
    return {s.count + 1, mean, s.squares + (offset * (x - mean))};
  }
};

// The lowest levels of a tree: a run of terms added serially, or a run of states merged in pairs.
// The values past the end are the identity, which is the same as carrying an odd last one up.
template <class Step, bool Serial, class In>
struct Leaf {
  using State = typename Step::State;
  using Run = std::array<In, run_length>;

  ULPLAB_HD static Run load(const In* values, size_t count, size_t first) {
    Run run;
    for (size_t k = 0; k < run_length; ++k) {
      if constexpr (Serial) {
        run[k] = first + k < count ? values[first + k] : negative_zero<In>();
      } else {
        run[k] = first + k < count ? values[first + k] : Step::start();
      }
    }
    return run;
  }

  ULPLAB_HD static State fold(Run run) {
    if constexpr (Serial) {
      State state = Step::start();
      for (const In x : run) state = Step{}(state, x, x);
      return state;
    } else {
      for (size_t width = run_length / 2; width > 0; width /= 2) {
        for (size_t k = 0; k < width; ++k) run[k] = Step::merge(run[2 * k], run[(2 * k) + 1]);
      }
      return run[0];
    }
  }
};

// One level of a tree that pairs i with i + ceil(n/2).
template <class T>
struct StridedLevel {
  const T* in;
  T* out;
  size_t count;
  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    const size_t partner = i + ((count + 1) / 2);
    out[i] = partner < count ? in[i] + in[partner] : in[i];
  }
};

// One level of Kogge and Stone's scan. With a distance of n, it copies.
template <class T>
struct ShiftedLevel {
  const T* in;
  T* out;
  size_t distance;
  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    out[i] = i >= distance ? in[i - distance] + in[i] : in[i];
  }
};

// One level of Brent and Kung's scan, in place.
template <class T>
struct SparseLevel {
  T* values;
  size_t first;
  size_t distance;
  ULPLAB_HD void operator()(size_t /*row*/, size_t k) const {
    const size_t i = first + (2 * distance * k);
    values[i] = values[i - distance] + values[i];
  }
};

}  // namespace ulplab::sum
