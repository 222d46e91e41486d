#include "kernels/lu/gpu_library.hpp"

#include <cusolverDn.h>

#include "kernels/device/gpu_library.hpp"

namespace ulplab::lu {
namespace {

const gpu::DynamicLibrary& library() {
  static const gpu::DynamicLibrary loaded("cusolver", CUSOLVER_VER_MAJOR);
  return loaded;
}

#define CUSOLVER(function, ...) library().call<decltype(function)>(#function, __VA_ARGS__)

cusolverDnHandle_t context() {
  return gpu::context_of<cusolverDnHandle_t>([](auto* made) { CUSOLVER(cusolverDnCreate, made); });
}

template <class T>
class LibraryFactorizer final : public Factorizer<T> {
 public:
  explicit LibraryFactorizer(u32 n) : n_(n), swaps_(n) {
    size_t device_bytes = 0;
    size_t host_bytes = 0;
    CUSOLVER(cusolverDnXgetrf_bufferSize, context(), nullptr, n, n, type, nullptr, padded(n), type,
             &device_bytes, &host_bytes);
    workspace_.reserve(device_bytes);
    host_workspace_.resize(host_bytes);
  }

  [[nodiscard]] bool transposed() const override { return true; }

  void factor(Square<T> a, Pivoting pivoting) override {
    pivoted_ = pivoting != Pivoting::none;
    CUSOLVER(cusolverDnXgetrf, context(), nullptr, n_, n_, type, a.data, a.stride,
             pivoted_ ? swaps_.data() : nullptr, type, workspace_.data(), workspace_.size(),
             host_workspace_.data(), host_workspace_.size(), info_.data());
  }

  void report_swaps(Solved& solved) const override {
    solved.row_swaps = solved.column_swaps = no_swaps(n_);
    // They count from 1. After a NaN the search for a pivot may find nothing.
    for (u32 k = 0; const int64_t p : pivoted_ ? swaps_.first(n_) : std::vector<int64_t>()) {
      if (p > k && p <= n_) solved.row_swaps[k] = static_cast<u32>(p - 1);
      ++k;
    }
  }

  // The rows of v are permuted already.
  void substitute(Square<T> factors, T* v, T* /*scratch*/) override {
    CUSOLVER(cusolverDnXgetrs, context(), nullptr, CUBLAS_OP_N, n_, 1, type, factors.data, factors.stride,
             nullptr, type, v, n_, info_.data());
  }

 private:
  static constexpr cudaDataType type = sizeof(T) == 8 ? CUDA_R_64F : CUDA_R_32F;

  u32 n_;
  bool pivoted_ = false;
  gpu::Buffer<int64_t> swaps_;
  gpu::Buffer<int> info_{1};  // Unread: the factors themselves show a zero pivot.
  gpu::Buffer<char> workspace_;
  std::vector<char> host_workspace_;
};

}  // namespace

std::optional<std::string> library_missing() { return library().missing(); }

template <class T>
std::unique_ptr<Factorizer<T>> library_factorizer(u32 n) {
  return std::make_unique<LibraryFactorizer<T>>(n);
}

template std::unique_ptr<Factorizer<float>> library_factorizer(u32);
template std::unique_ptr<Factorizer<double>> library_factorizer(u32);

}  // namespace ulplab::lu
