// Where and how the work runs, and the care that it takes of its caller's thread.
#pragma once

#include "kernels/device/device.hpp"
#include "lab/parallel.hpp"
#include "lab/progress.hpp"
#include "lab/ranks.hpp"

namespace ulplab {

struct Context {
  Device device;
  void* stream = nullptr;  // A cudaStream_t on which the tensors may still be being written.
  int threads = 0;         // 0: OpenMP's own number.
  Progress progress = no_progress;
  Interruption interruption;
  Ranks* ranks = &Ranks::alone();
};

// It waits for the stream. While it lives, the thread has the context's threads and interruption, and a
// sound floating-point mode. Then the thread has its own again, and the GPU that was current before.
class ContextGuard {
 public:
  explicit ContextGuard(const Context& context);
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;
  ~ContextGuard();

 private:
  SoundMode mode_;
  int threads_ = omp_get_max_threads();
  const Interruption* interruption_ = interruption;
  std::optional<void*> driver_context_;
};

}  // namespace ulplab
