// Operands on the GPU in their own formats, and the two ways to the matrix units.
#pragma once

#include "kernels/device/compiler.hpp"
#include "kernels/device/gpu_slices.hpp"
#include "kernels/matmul/product.hpp"

namespace ulplab::matmul {

// m, n and k are filled with zeros to multiples of these.
struct Padding {
  size_t m = 1;
  size_t n = 1;
  size_t k = 1;
};

struct Packed {
  Packed(const Operands& operands, Format input, Format result, Padding padding = {});

  // The median time of the work, after a warm-up, and then D without its padding.
  [[nodiscard]] Product finish(const std::function<void()>& work) const;

  const Operands* given;
  Format result_format;
  size_t m, n, k;
  gpu::Buffer<std::byte> a, b, c, d;  // c is null if there is none.
};

// One launch of a product: some tiles of D, over [begin, end) of k. Past the first, a part continues the sums
// that the one before left in D, so the parts do not change the bits.
struct Part {
  size_t first_tile, tiles, begin, end;
};

// `products` is the most for one launch, and a tile has `tile_size` sums.
template <class Launch>
void in_parts(size_t tiles, size_t tile_size, size_t k, size_t products, const Launch& launch) {
  constexpr size_t full = 2048;        // So many tiles fill any GPU.
  constexpr size_t longest = 1 << 15;  // A tile takes its steps along k one after another.
  const size_t depth =
      std::clamp<size_t>(products / (std::min(tiles, full) * tile_size) / stage * stage, stage, longest);
  gpu::in_slices(k, depth, [&](size_t begin, size_t length) {
    gpu::in_slices(tiles, products / (length * tile_size),
                   [&](size_t first, size_t count) { launch(Part{first, count, begin, begin + length}); });
  });
}

Product by_library(const Mode& mode, const Operands& operands);
Product by_instruction(const Mode& mode, const Operands& operands, const Gpu& gpu);

gpu::Source instruction_source(const Mode& mode, int architecture);

}  // namespace ulplab::matmul
