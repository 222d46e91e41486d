// A parallel loop from which exceptions come back.
#pragma once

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

}  // namespace ulplab
