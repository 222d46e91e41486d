#include <cstring>

#include "kernels/device/gpu_runtime.hpp"
#include "reference/exact.hpp"
#include "tests/include/gpu_calls.hpp"
#include "tests/include/samples.hpp"
#include "ulplab/ulp.hpp"

namespace ulplab {
namespace {

constexpr std::array header_formats{f64, f32, f16, bf16};

size_t stored_bytes(Format format) { return static_cast<size_t>(format.bits()) / 8; }

// One call of exact_sum. Its input starts `offset` elements past a boundary, with NaN on both sides, and its
// storage is dirty and at an odd address.
struct ExactSumCall {
  Format in;
  Format out;
  i64 count;
  size_t bytes = 0;
  gpu::Buffer<unsigned char> input;
  gpu::Buffer<unsigned char> storage;
  gpu::Buffer<u64> total{std::array{untouched}};
  const unsigned char* first;

  static constexpr u64 untouched = 0x5555555555555555;

  ExactSumCall(Format from, Format to, const std::vector<double>& values, size_t offset = 0)
      : in(from), out(to), count(std::ssize(values)) {
    const size_t size = stored_bytes(in);
    std::vector<unsigned char> packed((offset + values.size() + 16) * size, 0xff);
    for (size_t i = 0; i < values.size(); ++i) {
      const u64 code = encode(in, values[i]);
      std::memcpy(&packed[(offset + i) * size], &code, size);
    }
    input.upload(packed);
    first = input.data() + (offset * size);
    gpu::check(call_exact_sum(in, out, nullptr, bytes, first, total.data(), count), "sizing the storage");
    storage.upload(std::vector<unsigned char>(bytes + 2, 0xff));
    gpu::check(cudaDeviceSynchronize(), "uploading");
  }

  cudaError_t enqueue(cudaStream_t stream = nullptr) {
    return call_exact_sum(in, out, storage.data() + 1, bytes, first, total.data(), count, stream);
  }

  [[nodiscard]] u64 code() const { return total.first(1)[0] & ((out.sign_mask() << 1) - 1); }

  u64 run() {
    gpu::check(enqueue(), "summing");
    const std::vector<unsigned char> after = storage.first(bytes + 2);
    EXPECT_EQ(after.front() & after.back(), 0xff) << "it wrote outside its storage";
    return code();
  }
};

// Large terms that cancel, between small ones that only an exact sum keeps.
std::vector<double> cancelling_terms(Format format, size_t n) {
  std::vector<double> values(n);
  for (size_t i = 0; i < n; ++i) values[i] = round_to(format, random_fraction(n, i) - 0.5).value;
  for (size_t i = 1; i < n / 2; i += 2) {
    values[i] = random_value(format, n, i);
    values[n - 1 - i] = -values[i];
  }
  return values;
}

u64 true_sum_code(Format format, const std::vector<double>& values) {
  reference::Exact exact;
  exact.add(0.0);
  for (const double value : values) exact.add(value);
  return encode(format, exact.decide(0, format, reference::Depth::rounding).rounded);
}

}  // namespace

using GpuHeaders = GpuTest;

TEST_F(GpuHeaders, TheMeasuresInAFastMathKernelAreTheHosts) {
  samples::for_each_type([](auto as, Format format) {
    std::vector<DeviceCase> cases;
    const auto add = [&](double result, double reference) {
      cases.push_back({encode(format, result), encode(format, round_to(format, reference).value), reference});
    };
    for (u64 i = 0; i < 4000; ++i) {
      const auto [result, reference] = samples::finite_case(format, i);
      add(result, reference);
    }
    const std::array edges{quiet_nan(), infinity(), -infinity(), format.max_finite(), format.min_subnormal(),
                           0.0,         -0.0};
    for (const double result : edges) {
      for (const double reference : edges) add(result, reference);
    }
    const gpu::Buffer<DeviceCase> on_device(cases);
    measure_on_device(format, on_device.data(), static_cast<unsigned>(cases.size()));
    gpu::check(cudaGetLastError(), "launching a kernel");
    for (const DeviceCase& one : on_device.first(cases.size())) {
      const auto result = as(decode(format, one.result));
      ASSERT_EQ(one.distance, ulp_distance(result, as(decode(format, one.other))))
          << std::hex << one.result << " " << one.other;
      ASSERT_EQ(one.error, ulp_error(result, one.reference))
          << std::hex << one.result << " " << std::hexfloat << one.reference;
    }
  });
}

TEST_F(GpuHeaders, TheExactSumIsMpfrsAtEveryAlignmentAndForEveryPairOfTypes) {
  for (const Format in : header_formats) {
    for (const size_t n : {0, 1, 2, 7, 9, 2047, 4096, 8193, 100003}) {
      const std::vector<double> values = cancelling_terms(in, n);
      for (const Format out : header_formats) {
        const u64 expected = true_sum_code(out, values);
        for (size_t offset = 0; offset < (in == out ? 16 / stored_bytes(in) : 2); ++offset) {
          ASSERT_EQ(ExactSumCall(in, out, values, offset).run(), expected)
              << "precision " << in.precision() << " to " << out.precision() << ", n " << n << ", offset "
              << offset;
        }
      }
    }
  }
}

TEST_F(GpuHeaders, TheExactSumKeepsSpecialsSubnormalsAndTiesUnderFastMath) {
  for (const Format format : header_formats) {
    const double most = format.max_finite();
    const double least = format.min_subnormal();
    const std::vector<std::pair<std::vector<double>, double>> cases{
        {{-quiet_nan(), 1}, quiet_nan()},
        {{infinity(), -infinity()}, quiet_nan()},
        {{-infinity(), most, most}, -infinity()},
        {{most, most}, infinity()},
        {{most, most, -most}, most},
        {{least, least, least}, 3 * least},
        {{1, format.unit_roundoff()}, 1},
        {{1, format.unit_roundoff(), least}, 1 + ulp(format, 1)},
        {{-0.0, -0.0}, 0}};
    for (const auto& [terms, expected] : cases) {
      // The terms lie before the first boundary, in a whole tile, or after the last one.
      for (const size_t place : {0, 100, 19990}) {
        std::vector<double> values(20000, -0.0);
        std::ranges::copy(terms, &values[place]);
        EXPECT_EQ(ExactSumCall(format, format, values, 1).run(), encode(format, expected))
            << "precision " << format.precision() << ", " << testing::PrintToString(terms) << " at " << place;
      }
    }
  }
}

TEST_F(GpuHeaders, TheExactSumRefusesBadArgumentsAndWritesNothing) {
  const auto expect_refusal = [](const char* what, const auto& spoil) {
    ExactSumCall call(f32, f32, {1, 2, 3});
    spoil(call);
    EXPECT_EQ(call.enqueue(), cudaErrorInvalidValue) << what;
    EXPECT_EQ(call.total.first(1)[0], ExactSumCall::untouched) << what;
  };
  expect_refusal("too little storage", [](ExactSumCall& call) { --call.bytes; });
  expect_refusal("a negative count", [](ExactSumCall& call) { call.count = -1; });
  expect_refusal("no input", [](ExactSumCall& call) { call.first = nullptr; });
  expect_refusal("a misaligned input", [](ExactSumCall& call) { ++call.first; });

  ExactSumCall empty(f32, f32, {});
  empty.first = nullptr;
  EXPECT_EQ(call_exact_sum(f32, f32, empty.storage.data(), empty.bytes, nullptr, nullptr, 0),
            cudaErrorInvalidValue);
  EXPECT_EQ(empty.run(), 0);
}

// A capture fails if the call waits, and misses any work that goes to another stream.
TEST_F(GpuHeaders, TheExactSumDoesAllItsWorkOnItsStreamAndCanBeReplayed) {
  const std::vector<double> values = cancelling_terms(f32, 100003);
  ExactSumCall call(f32, f32, values, 1);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_EQ(call.enqueue(stream), cudaSuccess);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(call.total.first(1)[0], ExactSumCall::untouched);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(call.code(), true_sum_code(f32, values)) << launch;
  }
  EXPECT_EQ(cudaGraphExecDestroy(replay), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

}  // namespace ulplab
