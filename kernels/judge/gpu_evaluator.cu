#include "kernels/gpu/runtime.hpp"
#include "kernels/judge/compose.hpp"

namespace ulplab::judge {
namespace {

constexpr unsigned step_threads = 128;

template <class Step>
__global__ void __launch_bounds__(step_threads) step_kernel(size_t rows, size_t columns, Step step) {
  const size_t index = (size_t{blockIdx.x} * step_threads) + threadIdx.x;
  if (index < rows * columns) step(index / columns, index % columns);
}

class OnGpu {
 public:
  class Batch {
   public:
    void reset() { used_ = 0; }

    template <class T>
    T* take(size_t count) {
      if (used_ == blocks_.size()) blocks_.emplace_back();
      blocks_[used_].reserve(count * sizeof(T));
      return reinterpret_cast<T*>(blocks_[used_++].data());
    }

    template <class T>
    const T* place(std::span<const T> values) {
      T* const copy = take<T>(values.size());
      gpu::check(cudaMemcpy(copy, values.data(), values.size_bytes(), cudaMemcpyHostToDevice),
                 "copying to the GPU");
      return copy;
    }

    template <class T>
    static void fetch(const T* from, std::span<T> to) {
      gpu::check(cudaMemcpy(to.data(), from, to.size_bytes(), cudaMemcpyDeviceToHost),
                 "reading a kernel's results");
    }

   private:
    std::vector<gpu::Buffer<std::byte>> blocks_;
    size_t used_ = 0;
  };

  template <class T>
  const T* place(std::span<const T> values) {
    return kept_.place(values);
  }

  template <class Work>
  void batches(size_t lanes, size_t room, const Work& work) {
    const size_t size = std::max<size_t>(1, (size_t{1} << 30) / room);
    for (size_t first = 0; first < lanes; first += size) {
      batch_.reset();
      work(batch_, first, std::min(size, lanes - first));
    }
  }

  template <class Step>
  static void each(size_t rows, size_t columns, size_t /*cost*/, const Step& step) {
    step_kernel<<<pieces_of(rows * columns, step_threads), step_threads>>>(rows, columns, step);
    gpu::check(cudaGetLastError(), "launching a kernel");
  }

 private:
  Batch kept_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Evaluator> gpu_evaluator(const Program& program, const Gpu& gpu) {
  start_gpu(gpu);
  return std::make_unique<Composed<OnGpu>>(program);
}

}  // namespace ulplab::judge
