#include "kernels/gpu/slices.hpp"
#include "kernels/judge/compose.hpp"

namespace ulplab::judge {
namespace {

constexpr unsigned step_threads = 128;

// In the units of a step's cost: the work of one launch, and of one thread.
constexpr size_t launch_cost = size_t{1} << 29;
constexpr size_t thread_cost = size_t{1} << 17;

// A step is one chain, too long for a thread of one launch.
struct TooSerial : std::exception {};

template <class Step>
__global__ void __launch_bounds__(step_threads)
    step_kernel(size_t first, size_t end, size_t columns, Step step) {
  const size_t index = first + (size_t{blockIdx.x} * step_threads) + threadIdx.x;
  if (index < end) step(index / columns, index % columns);
}

class OnGpu {
 public:
  static constexpr size_t prefixes_at_once = 256;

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
  static void each(size_t rows, size_t columns, size_t cost, const Step& step) {
    if (cost > thread_cost) throw TooSerial();
    gpu::in_slices(rows * columns, launch_cost / std::max<size_t>(cost, 1), [&](size_t first, size_t count) {
      step_kernel<<<pieces_of(count, step_threads), step_threads>>>(first, first + count, columns, step);
    });
    gpu::check(cudaGetLastError(), "launching a kernel");
  }

 private:
  Batch kept_;
  Batch batch_;
};

// The host gives the same bits, and is the quicker at a long chain.
class GpuEvaluator final : public Evaluator {
 public:
  explicit GpuEvaluator(const Program& program) : program_(&program), gpu_(program) {}

  void screen(int root, const Honesty& honesty, std::span<Known> results) override {
    on_either([&](Evaluator& evaluator) { evaluator.screen(root, honesty, results); });
  }
  void replay(int root, const Recipe& recipe, std::span<const u64> lanes,
              std::span<double> results) override {
    on_either([&](Evaluator& evaluator) { evaluator.replay(root, recipe, lanes, results); });
  }

 private:
  void on_either(const std::function<void(Evaluator&)>& work) {
    try {
      work(gpu_);
    } catch (const TooSerial&) {
      work(*host_evaluator(*program_));
    }
  }

  const Program* program_;
  Composed<OnGpu> gpu_;
};

}  // namespace

std::unique_ptr<Evaluator> gpu_evaluator(const Program& program, const Gpu& gpu) {
  start_gpu(gpu);
  return std::make_unique<GpuEvaluator>(program);
}

}  // namespace ulplab::judge
