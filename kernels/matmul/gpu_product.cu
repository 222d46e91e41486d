// Our own kernels: the tiled FMA product, and the model and the screen.
#include <cuda_pipeline_primitives.h>

#include "kernels/matmul/gpu_packed.hpp"

namespace ulplab::matmul {
namespace {

constexpr unsigned edge = 16;  // A block has edge^2 threads.

struct Shape {
  size_t m, n, k;
};

unsigned tile_count(Shape shape, size_t side) {
  return static_cast<unsigned>(((shape.m + side - 1) / side) * ((shape.n + side - 1) / side));
}

// NOLINTBEGIN(modernize-avoid-c-arrays): they are shared memory and registers.

// A thread keeps Reach^2 sums in registers, in groups of 4 rows and 4 columns. Each is one chain in order of
// k, so the tiling does not change its bits. blockIdx.y is the slice, whose sums go to its own copy of D.
template <class T, unsigned Reach>
__global__ void __launch_bounds__(edge* edge, 2)
    fma_tiles(const T* a, const T* b, const T* c, T* d, Shape shape, size_t length, Part part) {
  constexpr unsigned side = edge * Reach;
  __shared__ __align__(16) T buffers[2][2][edge][side + 4];
  const size_t across = (shape.n + side - 1) / side;
  const size_t top = (part.first_tile + blockIdx.x) / across * side;
  const size_t left = (part.first_tile + blockIdx.x) % across * side;
  const unsigned x = threadIdx.x % edge;
  const unsigned y = threadIdx.x / edge;
  const auto place = [](unsigned thread, unsigned r) { return (r / 4 * 4 * edge) + (4 * thread) + (r % 4); };
  T sums[Reach][Reach];
  const auto each_element = [&](const auto& visit) {
#pragma unroll
    for (unsigned e = 0; e < Reach * Reach; ++e) {
      const size_t i = top + place(y, e / Reach);
      const size_t j = left + place(x, e % Reach);
      visit(sums[e / Reach][e % Reach], i < shape.m && j < shape.n, (i * shape.n) + j);
    }
  };
  d += blockIdx.y * shape.m * shape.n;
  const T* const start = part.begin > 0 ? d : c;
  const bool starts = part.begin > 0 || (c != nullptr && blockIdx.y == 0);
  each_element([&](T& sum, bool inside, size_t index) { sum = inside && starts ? start[index] : 0; });
  const auto begin = static_cast<u32>((blockIdx.y * length) + part.begin);
  const auto end = static_cast<u32>(smaller(shape.k, (blockIdx.y * length) + part.end));
  // Past the end the product is -0, which changes no sum. Rows past the last are never stored, so any will
  // do.
  const auto fetch = [&](u32 k, auto& staged) {
#pragma unroll 2
    for (unsigned r = y; r < side; r += edge) {
      if (k + x < end) {
        __pipeline_memcpy_async(&staged[0][x][r], a + (smaller(top + r, shape.m - 1) * shape.k) + k + x,
                                sizeof(T));
        __pipeline_memcpy_async(&staged[1][x][r], b + (smaller(left + r, shape.n - 1) * shape.k) + k + x,
                                sizeof(T));
      } else {
        staged[0][x][r] = -T(0);
        staged[1][x][r] = 0;
      }
    }
    __pipeline_commit();
  };
  fetch(begin, buffers[0]);
  for (u32 k = begin, turn = 0; k < end; k += edge, turn ^= 1) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (k + edge < end) fetch(k + edge, buffers[turn ^ 1]);
    const auto& staged = buffers[turn];
#pragma unroll
    for (unsigned step = 0; step < edge; ++step) {
#pragma unroll
      for (unsigned e = 0; e < Reach * Reach; ++e) {
        T& sum = sums[e / Reach][e % Reach];
        sum = fma(staged[0][step][place(y, e / Reach)], staged[1][step][place(x, e % Reach)], sum);
      }
    }
  }
  each_element([&](T sum, bool inside, size_t index) {
    if (inside) d[index] = sum;
  });
}

template <class T>
__global__ void add_slices(const T* slices, size_t count, size_t size, T* d) {
  const size_t index = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (index >= size) return;
  T sum = slices[index];
  for (size_t s = 1; s < count; ++s) sum += slices[(s * size) + index];
  d[index] = sum;
}

// One element for each thread.
template <class Steps, class T>
__global__ void step_tiles(Steps steps, const T* a, const T* b, const T* c, typename Steps::State* d,
                           Shape shape, Part part) {
  __shared__ double staged[2][edge][stage + 1];
  const size_t across = (shape.n + edge - 1) / edge;
  const size_t top = (part.first_tile + blockIdx.x) / across * edge;
  const size_t left = (part.first_tile + blockIdx.x) % across * edge;
  const unsigned x = threadIdx.x % edge;
  const unsigned y = threadIdx.x / edge;
  const bool inside = top + y < shape.m && left + x < shape.n;
  const size_t index = ((top + y) * shape.n) + left + x;
  auto sum = inside && part.begin > 0 ? d[index] : steps.start(inside && c != nullptr ? c[index] : 0);
  for (size_t k = part.begin; k < part.end; k += stage) {
    __syncthreads();
    for (unsigned i = x; i < stage; i += edge) {
      staged[0][y][i] = top + y < shape.m && k + i < shape.k ? a[((top + y) * shape.k) + k + i] : 0;
      staged[1][y][i] = left + y < shape.n && k + i < shape.k ? b[((left + y) * shape.k) + k + i] : 0;
    }
    __syncthreads();
    steps.advance(sum, staged[0][y], staged[1][x], static_cast<int>(smaller<size_t>(stage, shape.k - k)));
  }
  if (inside) d[index] = sum;
}

// NOLINTEND(modernize-avoid-c-arrays)

template <class T>
T* as(const gpu::Buffer<std::byte>& buffer) {
  return reinterpret_cast<T*>(buffer.data());
}

template <class T, unsigned Reach>
Product by_chains(const Mode& mode, const Operands& operands) {
  const Packed packed(operands, mode.input, mode.result);
  const Shape shape{packed.m, packed.n, packed.k};
  const size_t length = slice_length(mode, shape.k);
  const size_t count = (shape.k + length - 1) / length;
  const size_t size = shape.m * shape.n;
  const gpu::Buffer<T> slices(count > 1 ? count * size : 0);
  return packed.finish([&] {
    constexpr size_t side = size_t{edge} * Reach;
    constexpr size_t products = size_t{1} << (sizeof(T) == 8 ? 35 : 36);
    in_parts(tile_count(shape, side), side * side * count, length, products, [&](Part part) {
      fma_tiles<T, Reach><<<dim3(part.tiles, count), edge * edge>>>(
          as<T>(packed.a), as<T>(packed.b), as<T>(packed.c), count > 1 ? slices.data() : as<T>(packed.d),
          shape, length, part);
    });
    if (count > 1) add_slices<<<(size + 255) / 256, 256>>>(slices.data(), count, size, as<T>(packed.d));
    gpu::check(cudaGetLastError(), "launching a product");
  });
}

template <class T, class Steps>
void launch_steps(Steps steps, const T* a, const T* b, const T* c, typename Steps::State* d,
                  const Operands& operands) {
  const Shape shape{operands.m(), operands.n(), operands.k()};
  constexpr size_t products = size_t{1} << (std::is_same_v<Steps, Screen> ? 32 : 29);
  in_parts(tile_count(shape, edge), size_t{edge} * edge, shape.k, products,
           [&](Part part) { step_tiles<<<part.tiles, edge * edge>>>(steps, a, b, c, d, shape, part); });
  gpu::check(cudaGetLastError(), "launching a product");
}

}  // namespace

Product gpu_multiply(const Mode& mode, const Operands& operands, const Gpu& gpu) {
  start_gpu(gpu);
  if (mode.method == Method::library) return by_library(mode, operands);
  if (mode.is_instruction()) return by_instruction(mode, operands, gpu);
  if (mode.method != Method::model)
    return mode.result == f64 ? by_chains<double, 4>(mode, operands) : by_chains<float, 8>(mode, operands);
  const Packed packed(operands, f32, f32);
  Product product = packed.finish([&] {
    launch_steps<float>(Blocks{mode.unit()}, as<float>(packed.a), as<float>(packed.b), as<float>(packed.c),
                        as<float>(packed.d), operands);
  });
  if (mode.result != f32) product.values = product.values.in(mode.result);
  return product;
}

Tensor gpu_screen(Screen steps, const Operands& operands, const Gpu& gpu) {
  start_gpu(gpu);
  const gpu::Buffer<double> a(operands.a.all());
  const gpu::Buffer<double> b(operands.b.all());
  const auto c = operands.c ? gpu::Buffer<double>(operands.c->all()) : gpu::Buffer<double>();
  const auto d = std::make_shared<gpu::Buffer<Estimate>>(operands.m() * operands.n());
  launch_steps<double>(steps, a.data(), b.data(), c.data(), d->data(), operands);
  gpu::check(cudaDeviceSynchronize(), "screening a product");
  return {d->data(), f64, {d->size(), 4}, {}, gpu.index, d};
}

}  // namespace ulplab::matmul
