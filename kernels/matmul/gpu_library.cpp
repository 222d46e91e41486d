// cuBLAS, with the kernel that its own heuristic picks. It works by columns, so it is asked for the
// transpose, B' A' + C'. Both factors then run along k, which is the only layout that fp8 has.
#include "kernels/device/gpu_library.hpp"

#include <cublasLt.h>

#include "kernels/matmul/gpu_packed.hpp"

namespace ulplab::matmul {
namespace {

const gpu::DynamicLibrary& cublas() {
  static const gpu::DynamicLibrary loaded("cublasLt", CUBLAS_VER_MAJOR);
  return loaded;
}

#define CUBLAS(function, ...) cublas().call<decltype(function)>(#function, __VA_ARGS__)

cudaDataType type_of(Format format) {
  if (format == f64) return CUDA_R_64F;
  if (format == f16) return CUDA_R_16F;
  if (format == bf16) return CUDA_R_16BF;
  return format == e4m3 ? CUDA_R_8F_E4M3 : CUDA_R_32F;
}

cublasComputeType_t computation_of(const Mode& mode) {
  if (mode.result != f32) return mode.result == f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_16F;
  return mode.input == tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

// The descriptors live on the stack, so nothing needs to be destroyed.
cublasLtMatrixLayoutOpaque_t layout(Format format, size_t rows, size_t columns) {
  cublasLtMatrixLayoutOpaque_t made{};
  CUBLAS(cublasLtMatrixLayoutInit_internal, &made, sizeof made, type_of(format), rows, columns, rows);
  return made;
}

}  // namespace

Product by_library(const Mode& mode, const Operands& operands) {
  if (cublas().missing()) return {.skipped = cublas().missing()};
  auto* const context = gpu::context_of<cublasLtHandle_t>([](auto* made) { CUBLAS(cublasLtCreate, made); });
  const Packed packed(operands, mode.input, mode.result,
                      mode.input == e4m3 ? Padding{16, 16, 16} : Padding{});
  const gpu::Buffer<std::byte> workspace(32 << 20);

  cublasLtMatmulDescOpaque_t task{};
  CUBLAS(cublasLtMatmulDescInit_internal, &task, sizeof task, computation_of(mode), type_of(mode.result));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    CUBLAS(cublasLtMatmulDescSetAttribute, &task, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (mode.fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
  cublasLtMatmulPreferenceOpaque_t wishes{};
  const u64 room = workspace.size();
  CUBLAS(cublasLtMatmulPreferenceInit_internal, &wishes, sizeof wishes);
  CUBLAS(cublasLtMatmulPreferenceSetAttribute, &wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &room,
         sizeof room);
  auto b = layout(mode.input, packed.k, packed.n);
  auto a = layout(mode.input, packed.k, packed.m);
  auto d = layout(mode.result, packed.n, packed.m);

  cublasLtMatmulHeuristicResult_t chosen{};
  int found = 0;
  const int status = cublas().attempt<decltype(cublasLtMatmulAlgoGetHeuristic)>(
      "cublasLtMatmulAlgoGetHeuristic", context, &task, &b, &a, &d, &d, &wishes, 1, &chosen, &found);
  if (status != 0 || found == 0)
    return {.skipped = fmt::format("cuBLAS does not offer it on this GPU at this shape (status {})", status)};
  const u64 alpha = encode(mode.result, 1);
  const u64 beta = operands.c ? alpha : 0;
  // A product too large for one launch goes by rows of A, each time through the kernel that was picked for
  // the whole. At a 64th of an H100's f64 rate, 2^36 products take 0.26 s; so do 2^39 at 4 TFLOP/s in f32.
  // Rows go in multiples of 256, which keeps the alignment that the heuristic counted on.
  const size_t products = size_t{1} << (mode.result == f64 ? 36 : 39);
  const size_t most = std::max<size_t>(1, products / (packed.n * packed.k) / 256) * 256;
  return packed.finish([&] {
    gpu::in_slices(packed.m, most, [&](size_t first, size_t rows) {
      if (rows < packed.m) {
        a = layout(mode.input, packed.k, rows);
        d = layout(mode.result, packed.n, rows);
      }
      const size_t offset = first * packed.n * element_bytes(mode.result);
      CUBLAS(cublasLtMatmul, context, &task, &alpha, packed.b.data(), &b,
             packed.a.data() + (first * packed.k * element_bytes(mode.input)), &a, &beta,
             (operands.c ? packed.c : packed.d).data() + offset, &d, packed.d.data() + offset, &d,
             &chosen.algo, workspace.data(), workspace.size(), nullptr);
    });
  });
}

}  // namespace ulplab::matmul
