#include <thread>

#include "kernels/device/gpu_runtime.hpp"
#include "tests/support/every_experiment.hpp"

namespace ulplab {
namespace {

// With the same strides, none of which may be positive unless it is dense.
Input uploaded(const Input& input) {
  Tensor tensor = input.tensor;
  const size_t width = element_bytes(tensor.format);
  size_t before = 0;
  for (size_t axis = 0; axis < tensor.strides.size(); ++axis)
    before += static_cast<size_t>(-tensor.strides[axis]) * (tensor.shape[axis] - 1) * width;
  const auto memory = std::make_shared<gpu::Buffer<std::byte>>(
      std::span(static_cast<const std::byte*>(tensor.data) - before,
                before + (tensor.strides.empty() ? tensor.size() * width : width)));
  tensor.data = memory->data() + before;
  tensor.gpu = 0;
  tensor.owner = memory;
  return {tensor};
}

class GpuTensors : public GpuTest {
 protected:
  void expect_the_hosts_comparison(const Input& got, const Input& want,
                                   std::optional<Tolerance> tolerance = {}) {
    const Record there = compare::run({uploaded(got)}, {uploaded(want)}, {.tolerance = tolerance}, on_gpu);
    EXPECT_EQ(there.environment["device"], on_gpu.device.name());
    const Json here =
        timeless_rows(compare::run({got}, {want}, {.tolerance = tolerance}, {.format = on_gpu.format}));
    EXPECT_EQ(Json::diff(here, timeless_rows(there)).dump().substr(0, 900), "[]");
  }
};

TEST_F(GpuTensors, GiveEveryExperimentTheRowsOfTheHostsTensors) {
  for (const auto& [name, format] : formats) {
    const Input a = scattered(input_of(spread_values(400, 1), {20, 20}, format));
    const Input b = input_of(spread_values(400, 2), {20, 20}, format);
    const Json expected = every_experiment(a, b, {});
    const Json flat = expected.flatten();
    const Json found = every_experiment(uploaded(a), uploaded(b), on_gpu).flatten();
    ASSERT_EQ(found.size(), flat.size()) << name;
    for (const auto& [path, value] : flat.items()) {
      // The judge's limits come from replays in binary64, whose functions differ between devices. `verify`
      // allows them as much.
      const bool is_limit =
          path.starts_with("/4/") && (path.ends_with("share") || path.ends_with("observed") ||
                                      path.ends_with("allowed") || path.find("/heat/") != std::string::npos);
      if (is_limit && value.is_number_float()) {
        EXPECT_NEAR(found.value(path, 0.0), value.get<double>(), value.get<double>() / 4) << name << path;
      } else {
        EXPECT_EQ(found.value(path, Json()), value) << name << path;
      }
    }
    EXPECT_TRUE(every_experiment(uploaded(a), b, {}) == expected) << name;
  }
}

TEST_F(GpuTensors, AreComparedAsOnTheHostInEveryFormatAndOverTheWholeRange) {
  for (u64 key = 0; const auto& [name, format] : formats) {
    SCOPED_TRACE(name);
    std::vector<double> want(60'000);
    std::vector<double> got(want.size());
    const std::array specials{infinity(), -infinity(), quiet_nan(), 0.0, -0.0, 1e300, 1e-320};
    Draws draws{++key};
    for (size_t i = 0; i < want.size(); ++i) {
      want[i] =
          draws.below(99) == 0 ? specials[draws.below(7)] : random_value(format, key, i) * draws.fraction();
      got[i] = draws.below(999) == 0 ? specials[draws.below(7)]
                                     : want[i] * (1 + (format.unit_roundoff() * 3 * draws.fraction()));
    }
    const Input result = input_of(got, {30, 2000}, format);
    expect_the_hosts_comparison(result, input_of(want, {30, 2000}, f64),
                                Tolerance{2 * format.unit_roundoff(), 1e-9});
    expect_the_hosts_comparison(scattered(result), scattered(input_of(want, {30, 2000}, format)));
    expect_the_hosts_comparison(input_of({1}, {}, format), input_of({1.25}));
  }
}

// Errors that are all alike, that grow along the array, and that lie in one place: more than a list has room
// for.
TEST_F(GpuTensors, KeepTheHostsSuspectsHoweverTheErrorsLie) {
  constexpr u64 rows = 5000;
  constexpr u64 columns = 2001;
  const std::vector<double> want = spread_values(rows * columns, 1, 1.5, 0.4);
  const Input reference = input_of(want, {rows, columns});
  for (const auto& steps : std::vector<std::function<u64(u64)>>{
           [](u64) { return 0; }, [](u64) { return 1; }, [](u64 i) { return i / 16; },
           [](u64 i) { return i >> 14 == 0 ? 0 : 1; },
           [](u64 i) { return i / columns > 4500 ? 9 + (random_bits(1, i) % 9) : i % 2; }}) {
    std::vector<double> got = want;
    for (u64 i = 0; i < got.size(); ++i) got[i] += static_cast<double>(steps(i)) * 0x1p-23;
    expect_the_hosts_comparison(input_of(got, {rows, columns}), reference, Tolerance{1e-6, 0});
  }
  expect_the_hosts_comparison(reference, reference, Tolerance{0, 9});
}

TEST_F(GpuTensors, AreHeldToANarrowerFormatOnlyIfTheyFitIt) {
  on_gpu.format = bf16;
  expect_the_hosts_comparison(pasted("[1.5, nan, -inf]"), pasted("[1.51, nan, 3]"));
  EXPECT_THAT(
      refusal([&] { compare::run({uploaded(pasted("[1.001]"))}, {uploaded(pasted("[1]"))}, {}, on_gpu); }),
      HasSubstr("not bf16"));
  const Input one = uploaded(pasted("[1]@tf32"));
  Input between = uploaded(pasted("[1.0001]"));
  between.tensor.format = tf32;
  on_gpu.format.reset();
  EXPECT_THAT(refusal([&] { compare::run({between}, {one}, {}, on_gpu); }), HasSubstr("low 13 bits"));
  EXPECT_THAT(refusal([&] { compare::run({one}, {between}, {}, on_gpu); }), HasSubstr("low 13 bits"));
}

TEST_F(GpuTensors, AreReadOnlyAfterTheCallersStreamHasWrittenThem) {
  const Input ones = uploaded(input_of(std::vector<double>(1000, 1)));
  const gpu::Buffer<float> late(std::vector<float>(1000, 0));
  // The kernels are loaded first, since loading would wait for every stream.
  compare::run({ones}, {ones}, {}, on_gpu);
  cudaStream_t stream = nullptr;
  gpu::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  gpu::check(cudaLaunchHostFunc(
                 stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }, nullptr),
             "queueing a delay");
  gpu::check(cudaMemcpyAsync(late.data(), ones.tensor.data, 4000, cudaMemcpyDeviceToDevice, stream),
             "queueing a copy");
  on_gpu.stream = stream;
  EXPECT_EQ(compare::run({{{late.data(), f32, {1000}, {}, 0}}}, {ones}, {}, on_gpu).rows.at(0).max_abs, 0);
  cudaStreamDestroy(stream);
}

TEST_F(GpuTensors, LeaveAThreadWithTheContextThatItHad) {
  const Input ones = uploaded(pasted("[1, 1]"));
  void* entry = nullptr;
  gpu::check(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &entry, 12000, cudaEnableDefault),
             "finding the driver");
  const auto current = [&] {
    void* context = nullptr;
    EXPECT_EQ(reinterpret_cast<int (*)(void**)>(entry)(&context), 0);
    return context;
  };
  EXPECT_NE(current(), nullptr);
  std::jthread([&] {
    compare::run({ones}, {ones}, {}, on_gpu);
    EXPECT_EQ(current(), nullptr);
  });
}

}  // namespace
}  // namespace ulplab
