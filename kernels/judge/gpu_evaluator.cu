#include "kernels/device/gpu_machine.cuh"
#include "kernels/judge/compose.hpp"

namespace ulplab::judge {
namespace {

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
    } catch (const gpu::TooSerial&) {
      work(*host_evaluator(*program_));
    }
  }

  const Program* program_;
  Composed<gpu::GpuMachine> gpu_;
};

}  // namespace

std::unique_ptr<Evaluator> gpu_evaluator(const Program& program, const Gpu& gpu) {
  start_gpu(gpu);
  return std::make_unique<GpuEvaluator>(program);
}

}  // namespace ulplab::judge
