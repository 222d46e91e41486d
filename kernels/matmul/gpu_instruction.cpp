// A product through one matrix instruction and nothing else, in order of k. It is there to show bits, not
// speed.
//
// Whatever the format, an instruction takes 32 bytes along k, and its fragments lie alike in bytes. A block
// of four warps makes 64 by 8 elements.
#include <fmt/format.h>

#include "kernels/device/gpu_kernel.hpp"
#include "kernels/matmul/gpu_packed.hpp"
#include "lab/names.hpp"

namespace ulplab::matmul {
namespace {

constexpr auto kernel_text = R"(
extern "C" __global__ void multiply(const unsigned* a, const unsigned* b, const float* c, float* d, size_t n, size_t words,
                                    size_t first_tile, size_t begin, size_t end) {
  const unsigned group = threadIdx.x % 32 / 4, lane = threadIdx.x % 4;
  const size_t tile = first_tile + blockIdx.x;
  const size_t row = tile / (n / 8) * 64 + threadIdx.x / 32 * 16 + group, left = tile % (n / 8) * 8;
  const size_t at = row * n + left + 2 * lane, places[4] = {at, at + 1, at + 8 * n, at + 8 * n + 1};
  float s[4];
  for (int i = 0; i < 4; ++i) s[i] = c ? c[places[i]] : 0;
  for (size_t w = begin + lane; w < end; w += 8) {
    const unsigned *upper = a + row * words + w, *lower = upper + 8 * words, *column = b + (left + group) * words + w;
    step(s, upper[0], lower[0], upper[4], lower[4], column[0], column[4]);
  }
  for (int i = 0; i < 4; ++i) d[places[i]] = s[i];
}
)";

constexpr auto mma_text = R"(
  asm volatile("mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32 {{%0,%1,%2,%3}}, {{%4,%5,%6,%7}}, {{%8,%9}}, {{%0,%1,%2,%3}};"
      : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3]) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
)";

// B comes from shared memory, as two core matrices of 8 columns by 16 bytes. Its descriptor has the address
// and their distance, in units of 16 bytes.
constexpr auto wgmma_text = R"(
  __shared__ __align__(128) unsigned tile[64];
  __syncthreads();
  if (threadIdx.x < 32) tile[threadIdx.x] = b0, tile[32 + threadIdx.x] = b1;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const unsigned long long descriptor = (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 8ULL << 16 | 8ULL << 32;
  asm volatile("wgmma.fence.sync.aligned;\n"
      "wgmma.mma_async.sync.aligned.m64n8k{0}.f32.{1}.{1} {{%0,%1,%2,%3}}, {{%4,%5,%6,%7}}, %8, 1, 1, 1{2};\n"
      "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
      : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3]) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "l"(descriptor) : "memory");
)";

}  // namespace

gpu::Source instruction_source(const Mode& mode, int architecture) {
  const bool grouped = mode.method == Method::wgmma;
  const std::string body =
      fmt::format(fmt::runtime(grouped ? wgmma_text : mma_text), 32 / element_bytes(mode.input),
                  name_of(mode.input), mode.input.bits() == 16 ? ", 0" : "");
  return {.text =
              "__device__ __forceinline__ void step(float* s, unsigned a0, unsigned a1, unsigned a2, "
              "unsigned a3, unsigned b0, unsigned b1) {" +
              body + "}" + kernel_text,
          .architecture = architecture,
          .specific = grouped};
}

Product by_instruction(const Mode& mode, const Operands& operands, const Gpu& gpu) {
  const gpu::Kernel kernel(instruction_source(mode, gpu.architecture), "multiply");
  const Packed packed(operands, mode.input, f32, {64, 8, 32 / element_bytes(mode.input)});
  return packed.finish([&] {
    const auto words = [&](size_t values) { return values * element_bytes(mode.input) / 4; };
    in_parts(packed.m / 64 * (packed.n / 8), size_t{64} * 8, packed.k, size_t{1} << 34, [&](Part part) {
      kernel.launch(part.tiles, 128, packed.a.data(), packed.b.data(),
                    (part.begin > 0 ? packed.d : packed.c).data(), packed.d.data(), packed.n, words(packed.k),
                    part.first_tile, words(part.begin), words(part.end));
    });
  });
}

}  // namespace ulplab::matmul
