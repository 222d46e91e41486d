// A parallel loop from which exceptions come back.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>

#include <omp.h>

namespace ulplab {

// Calls body(i) for each i below `count`, handing `grain` indices to a thread at a time.
template <class Body>
void parallel_for(size_t count, size_t grain, const Body& body, int threads = omp_get_max_threads()) {
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
#pragma omp parallel for schedule(dynamic, grain) num_threads(threads) if (count > grain)
  for (size_t i = 0; i < count; ++i) {
    try {
      if (!failed.load(std::memory_order_relaxed)) body(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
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

}  // namespace ulplab
