#include "kernels/matmul/gpu_packed.hpp"

#include "lab/parallel.hpp"

namespace ulplab::matmul {
namespace {

size_t padded(size_t size, size_t multiple) { return (size + multiple - 1) / multiple * multiple; }

template <class Word>
gpu::Buffer<std::byte> pack_words(const Matrix& matrix, Format format, size_t rows, size_t columns) {
  const Array storage(f64, ((rows * columns * sizeof(Word)) + 7) / 8);
  Word* const words = storage.values<Word>().data();
  parallel_for(rows, 16, [&](size_t i) {
    for (size_t j = 0; j < columns; ++j)
      words[(i * columns) + j] =
          i < matrix.rows && j < matrix.columns ? static_cast<Word>(encode(format, matrix.row(i)[j])) : 0;
  });
  return gpu::Buffer<std::byte>(storage.bytes());
}

gpu::Buffer<std::byte> pack(const Matrix& matrix, Format format, size_t rows, size_t columns) {
  switch (element_bytes(format)) {
    case 1: return pack_words<unsigned char>(matrix, format, rows, columns);
    case 2: return pack_words<u16>(matrix, format, rows, columns);
    case 4: return pack_words<u32>(matrix, f32, rows, columns);
    default: return pack_words<u64>(matrix, format, rows, columns);
  }
}

}  // namespace

Packed::Packed(const Operands& operands, Format input, Format result, Padding padding)
    : given(&operands),
      result_format(result),
      m(padded(operands.m(), padding.m)),
      n(padded(operands.n(), padding.n)),
      k(padded(operands.k(), padding.k)),
      a(pack(operands.a, input, m, k)),
      b(pack(operands.b, input, n, k)),
      c(operands.c ? pack(*operands.c, result, m, n) : gpu::Buffer<std::byte>()),
      d(m * n * element_bytes(result)) {}

Product Packed::finish(const std::function<void()>& work) const {
  Product product{Array(result_format, given->m() * given->n()), gpu::steady_seconds([] {}, work)};
  product.values.claim_memory();
  const size_t width = given->n() * element_bytes(result_format);
  gpu::check(cudaMemcpy2D(product.values.bytes().data(), width, d.data(), n * element_bytes(result_format),
                          width, given->m(), cudaMemcpyDeviceToHost),
             "reading a product");
  return product;
}

}  // namespace ulplab::matmul
