// Stands in for the files named gpu_* in a build without CUDA. No Gpu is ever selected there, so only the
// first two are ever called.
#include "kernels/compare/scan.hpp"
#include "kernels/graph/evaluator.hpp"
#include "kernels/ieee/probe.hpp"
#include "kernels/judge/resident.hpp"
#include "kernels/lu/solver.hpp"
#include "kernels/math/engine.hpp"
#include "kernels/matmul/product.hpp"
#include "kernels/matmul/shares.hpp"
#include "kernels/quantize/survey.hpp"
#include "kernels/sum/reducer.hpp"
#include "lab/failure.hpp"

namespace ulplab {
namespace {

constexpr auto why =
    "this build has no CUDA; install CUDA 12.8 or later, and configure again with -DULPLAB_CUDA=ON";

[[noreturn]] void refuse() { throw MachineError("{}", why); }

}  // namespace

int gpu::cuda_major() { return 13; }  // That of scripts/nvrtc.
GpuCensus count_gpus() { return {0, why}; }
Gpu describe_gpu(int /*index*/) { refuse(); }
void start_gpu(const Gpu& /*gpu*/) { refuse(); }
void wait_for_stream(void* /*stream*/) { refuse(); }
void copy_from_gpu(int /*index*/, const std::byte* /*from*/, std::span<std::byte> /*to*/) { refuse(); }
Tallied compare::gpu_scan(const Tensor& /*got*/, const Tensor& /*want*/, const Rules& /*rules*/,
                          Scanned& /*scanned*/) {
  refuse();
}
std::unique_ptr<math::Engine> math::gpu_engine(const GpuSubject& /*subject*/, const Gpu& /*gpu*/) {
  refuse();
}

std::vector<user::Part> math::gpu_trace(const GpuSubject& /*subject*/, const Gpu& /*gpu*/, Point /*point*/) {
  refuse();
}

std::unique_ptr<sum::Reducer> sum::gpu_reducer(const Array& /*x*/, const Array* /*y*/, const Gpu& /*gpu*/) {
  refuse();
}

matmul::Product matmul::gpu_multiply(const Mode& /*mode*/, const Operands& /*operands*/, const Gpu& /*gpu*/) {
  refuse();
}
std::optional<matmul::ProductErrors> matmul::gpu_errors(
    const Array& /*got*/, const Screens& /*screens*/, Demands /*demands*/,
    const std::function<void(std::span<Settled>)>& /*settle*/) {
  refuse();
}
Tensor matmul::gpu_screen(Screen /*steps*/, const Operands& /*operands*/, const Gpu& /*gpu*/) { refuse(); }

std::unique_ptr<judge::Resident> judge::gpu_resident(const Placed<DoubleDouble>& /*truth*/,
                                                     graph::Window /*window*/, const Array& /*got*/,
                                                     const std::byte* /*there*/) {
  refuse();
}

std::unique_ptr<graph::Evaluator> graph::gpu_evaluator(const Sources& /*sources*/, const Gpu& /*gpu*/) {
  refuse();
}

std::unique_ptr<quantize::Survey> quantize::gpu_survey(const Tensor& /*tensor*/, const Gpu& /*gpu*/) {
  refuse();
}

lu::Solved lu::gpu_solve(const Task& /*task*/, const Gpu& /*gpu*/) { refuse(); }
std::optional<std::string> lu::gpu_obstacle(const Task& /*task*/, const Gpu& /*gpu*/) { refuse(); }

std::vector<u64> ieee::run_on_gpu(const Probe& /*probe*/, std::span<const Operands> /*cases*/,
                                  const Gpu& /*gpu*/) {
  refuse();
}
u64 ieee::count_zeros_on_gpu(const Probe& /*probe*/, u64 /*count*/, const Gpu& /*gpu*/) { refuse(); }

}  // namespace ulplab
