// A parallel loop from which exceptions come back.
#pragma once

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstddef>
#include <exception>
#include <optional>
#include <vector>

#include <omp.h>

#include "lab/interruption.hpp"

namespace ulplab {

// While it lives, the thread rounds to nearest, keeps subnormals and traps nothing. A library built with
// -ffast-math may have changed that in any thread of the process, OpenMP's included.
class SoundMode {
 public:
  SoundMode() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  SoundMode(const SoundMode&) = delete;
  SoundMode& operator=(const SoundMode&) = delete;
  ~SoundMode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

// Calls body(i) for each i below `count`, handing `batch` indices to a thread at a time.
template <class Body>
void parallel_for(size_t count, size_t batch, const Body& body, int threads = omp_get_max_threads()) {
#ifndef _OPENMP
  static_assert(sizeof(Body) == 0, "nvcc is not given OpenMP, so this would run on one core");
#endif
  // Under a team of one, a loop in the body would be nested, and libgomp would start new threads for it each
  // time.
  if (count <= batch && omp_in_parallel() == 0) {
    if (count > 0) allow_interruption();
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
#pragma omp parallel num_threads(threads) if (count > batch)
  {
    // The first thread is the caller, whose mode is already sound.
    std::optional<SoundMode> mode;
    if (omp_get_thread_num() > 0) mode.emplace();
    const Interruption* const stop = interruption;
#pragma omp for schedule(monotonic : dynamic, batch) nowait
    for (size_t i = 0; i < count; ++i) {
      try {
        if (stop != nullptr && i % batch == 0 && !failed) (*stop)();
        if (!failed.load(std::memory_order_relaxed)) body(i);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

inline constexpr size_t chunk_size = size_t{1} << 18;

// Calls body(begin, end) on pieces of [0, count) that do not depend on the number of threads.
template <class Body>
void parallel_chunks(size_t count, const Body& body, size_t size = chunk_size) {
  parallel_for((count + size - 1) / size, 1,
               [&](size_t c) { body(c * size, std::min(count, (c + 1) * size)); });
}

// Calls body(own, begin, end) with each thread's own copy of `blank`, and merges those. A thread's pieces
// ascend. The merge must not depend on the order.
template <class T, class Body>
T parallel_merge(size_t count, const T& blank, const Body& body, size_t size = 1 << 14) {
  struct alignas(128) Own {
    T value;
  };
  std::vector<Own> threads(count > size ? omp_get_max_threads() : 1, {blank});
  parallel_chunks(
      count, [&](size_t begin, size_t end) { body(threads[omp_get_thread_num()].value, begin, end); }, size);
  for (size_t i = 1; i < threads.size(); ++i) threads[0].value.merge(threads[i].value);
  return std::move(threads[0].value);
}

}  // namespace ulplab
