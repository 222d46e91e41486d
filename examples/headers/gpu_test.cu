#include <array>
#include <memory>
#include <new>

#include <cuda_fp16.h>
#include <gmock/gmock.h>
#include <ulplab/exact_sum.cuh>
#include <ulplab/gtest.hpp>

namespace {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "there is no GPU";
  }
};

// Memory that the host and the GPU share.
template <class T>
auto managed(size_t count = 1) {
  T* data = nullptr;
  if (cudaMallocManaged(&data, count * sizeof(T)) != cudaSuccess) throw std::bad_alloc();
  return std::unique_ptr<T, decltype(&cudaFree)>(data, cudaFree);
}

__global__ void steps_from_one(__half x, unsigned long long* steps) {
  *steps = ulplab::ulp_distance(x, __float2half(1));
}

}  // namespace

TEST_F(Gpu, AKernelMeasuresADistance) {
  const auto steps = managed<unsigned long long>();
  steps_from_one<<<1, 1>>>(__float2half(2), steps.get());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(*steps, 1024U);
}

TEST_F(Gpu, TheExactSumSurvivesCancellation) {
  const auto values = managed<std::array<float, 3>>();
  const auto total = managed<float>();
  *values = {1e30F, 1, -1e30F};

  size_t bytes = 0;
  ASSERT_EQ(ulplab::exact_sum(nullptr, bytes, values->data(), total.get(), values->size()), cudaSuccess);
  const auto storage = managed<char>(bytes);
  ASSERT_EQ(ulplab::exact_sum(storage.get(), bytes, values->data(), total.get(), values->size()),
            cudaSuccess);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(*total, ulplab::WithinUlpDistance(1.0, 0));
}
