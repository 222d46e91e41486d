// cuBLAS works by columns, so it is asked for the transpose of c.
#include <cublas_v2.h>

#include "kernels/device/gpu_library.hpp"
#include "kernels/device/gpu_slices.hpp"
#include "kernels/graph/matrix_product.hpp"

namespace ulplab::graph {
namespace {

const gpu::DynamicLibrary& cublas() {
  static const gpu::DynamicLibrary loaded("cublas", CUBLAS_VER_MAJOR);
  return loaded;
}

#define CUBLAS(function, ...) cublas().call<decltype(function)>(#function, __VA_ARGS__)

// The environment can tell cuBLAS to emulate binary64, whose errors are not those of the radius. Its pedantic
// mode never does.
void create(cublasHandle_t* handle) {
  CUBLAS(cublasCreate_v2, handle);
  CUBLAS(cublasSetMathMode, *handle, CUBLAS_PEDANTIC_MATH);
}

}  // namespace

bool has_cublas() { return !cublas().missing(); }

void multiply_on_gpu(const MatrixProduct& product) {
  // At a 64th of an H100's f64 rate, so many products take 0.26 s.
  constexpr size_t launch_products = size_t{1} << 36;
  auto* const handle = gpu::context_of<cublasHandle_t>(create);
  const auto [batch, m, n, k, pitch, a, b, c] = product;
  const auto whole = [](size_t size) { return static_cast<i64>(size); };
  const double one = 1;
  const double zero = 0;
  for (size_t t = 0, most = std::clamp<size_t>(launch_products / (m * n * k), 1, 1 << 15); t < batch;
       t += most) {
    const MatrixProduct p{std::min(most, batch - t), m, n, k, pitch, a + (t * m * k), b + (t * n * k),
                          c + (t * m * pitch)};
    gpu::in_slices(m, launch_products / (n * k), [&](size_t first, size_t rows) {
      CUBLAS(cublasDgemmStridedBatched_64, handle, CUBLAS_OP_T, CUBLAS_OP_N, whole(p.n), whole(rows),
             whole(p.k), &one, p.b, whole(p.k), whole(p.n * p.k), p.a + (first * p.k), whole(p.k),
             whole(p.m * p.k), &zero, p.c + (first * p.pitch), whole(p.pitch), whole(p.m * p.pitch),
             whole(p.batch));
    });
  }
}

}  // namespace ulplab::graph
