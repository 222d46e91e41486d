#include "experiments/ieee/ieee.hpp"
#include "experiments/math/subjects.hpp"
#include "kernels/math/cuda_source.hpp"
#include "kernels/matmul/gpu_packed.hpp"
#include "lab/parallel.hpp"
#include "tests/support/support.hpp"

namespace ulplab::math {

// These need NVRTC, and no GPU.
using Nvrtc = testing::TestWithParam<Format>;

TEST_P(Nvrtc, CompilesEverySubjectAndScreenOfTheCatalogue) {
  std::vector<GpuSubject> subjects;
  for (const Function& function : chosen_functions({}, GetParam()))
    subjects.push_back({criteria_of(function), function.expression});
  // A search's kernel has the same truth as the screen's, and takes two thirds of the time.
  parallel_for(subjects.size(), 1, [&](size_t k) {
    EXPECT_EQ(gpu::compiled(subject_source(subjects[k], 90)).substr(1, 3), "ELF");
    EXPECT_EQ(gpu::compiled((k % 4 == 0 ? screen_source : search_source)(subjects[k], 90)).substr(1, 3),
              "ELF");
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, Nvrtc, testing::Values(f64, f32, f16, bf16));

TEST_P(Nvrtc, CompilesAUsersCodeItsStepsAndItsScreen) {
  const Options options{.at = "1",
                        .expressions = {"x<0?__expf(x)-1:std::pow(x,M_PI)/erfcxf(x)+fmax(j0f(x),0)*sqrt(2)"}};
  const Subject subject = chosen_subjects(options, {.format = GetParam()})[0];
  const GpuSubject built{criteria_of(subject.function), "", {}, subject.code, subject.function.truth};
  for (const auto source : {subject_source, screen_source, search_source})
    EXPECT_EQ(gpu::compiled(source(built, 90)).substr(1, 3), "ELF");
}

TEST(Nvcc, CompilesAFileThatHasHostCode) {
  const Scratch scratch;
  const Options options{.reference = "x",
                        .source = scratch.write("k.cu",
                                                "#include <vector>\n__device__ float f(float x) { return x; "
                                                "}\n__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n"),
                        .symbols = {"f"}};
  GpuSubject subject{.criteria = {f32, Real::identity}, .code = chosen_subjects(options, {})[0].code};
  EXPECT_EQ(gpu::compiled(subject_source(subject, 90)).substr(1, 3), "ELF");
  subject.code.value().expression = "f(x) + g(x)";
  EXPECT_THAT(refusal([&] { gpu::compiled(subject_source(subject, 90)); }), HasSubstr("f(x) + g(x)"));
}

TEST(NvrtcMatmul, CompilesEveryInstruction) {
  for (const matmul::Mode& mode : matmul::modes) {
    if (!mode.is_instruction()) continue;
    EXPECT_EQ(gpu::compiled(matmul::instruction_source(mode, 90)).substr(1, 3), "ELF");
  }
}

TEST(NvrtcIeee, CompilesEveryCheck) {
  EXPECT_NO_THROW(ieee::precompile(ieee::chosen_checks({}, {}), {Gpu{.architecture = 90}}));
}

// Any toolkit that is supported knows Turing, and CUDA 12 knows Volta too.
TEST(NvrtcOldCards, CompilesEachInstructionThatItDoesNotSkip) {
  for (const int architecture : {70, 75}) {
    if (!gpu::compiles_for(architecture)) continue;
    for (const Function& function : catalogue()) {
      if (function.name.find("approx") == std::string::npos && function.name != "__tanhf") continue;
      const gpu::Source source = subject_source({criteria_of(function), function.expression}, architecture);
      if (architecture >= function.min_architecture) {
        EXPECT_NO_THROW(gpu::compiled(source)) << function.name;
      } else {
        EXPECT_THROW(gpu::compiled(source), MachineError) << function.name;
      }
    }
  }
}

TEST(NvrtcFlags, ReachTheSubjectAndNotTheScreen) {
  const GpuSubject plain{{f32, Real::sin}, "sinf(x)"};
  const GpuSubject fast{plain.criteria, plain.expression, {"--use_fast_math"}};
  EXPECT_LT(gpu::compiled(subject_source(fast, 90)).size(), gpu::compiled(subject_source(plain, 90)).size());
  EXPECT_TRUE(screen_source(fast, 90).flags.empty());
}

// NVRTC makes this division one of floats, unless it has -prec-div=false.
TEST(NvrtcFlags, StayApartWhenThreadsCompileAtOnce) {
  const auto divides_doubles = [](size_t k) {
    const std::string text =
        fmt::format("__global__ void k{}(float* p) {{ p[0] = 0.25 * 0.1f / (6 * p[1]); }}", k);
    // With a folder of headers it is not kept.
    gpu::Source source{text, 90, {"-I.", k % 2 == 0 ? "-prec-div=true" : "-prec-div=false"}};
    source.product = gpu::Product::ptx;
    return gpu::compiled(source).find("div.rn.f64") != std::string::npos;
  };
  const std::array alone{divides_doubles(0), divides_doubles(1)};
  parallel_for(120, 1, [&](size_t k) { EXPECT_EQ(divides_doubles(k + 2), alone.at(k % 2)); }, 12);
}

TEST(NvrtcFlags, AnUnknownOneIsBadInput) {
  EXPECT_THAT(
      refusal([] { gpu::compiled(subject_source({{f32, Real::sin}, "sinf(x)", {"--fastmath"}}, 90)); }),
      HasSubstr("--fastmath"));
}

}  // namespace ulplab::math
