// Operands on the GPU in their own formats, and the two ways to the matrix units.
#pragma once

#include "kernels/gpu/compiler.hpp"
#include "kernels/gpu/runtime.hpp"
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

// tf32 travels as f32.
inline size_t bytes_of(Format format) { return format == tf32 ? 4 : format.bits() / 8; }

Product by_library(const Mode& mode, const Operands& operands);
Product by_instruction(const Mode& mode, const Operands& operands, const Gpu& gpu);

gpu::Source instruction_source(const Mode& mode, int architecture);

}  // namespace ulplab::matmul
