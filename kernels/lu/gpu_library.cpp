// The library is loaded when it is first needed: linking it would add 0.16 s and 290 MB to every start.
#include "kernels/lu/gpu_library.hpp"

#include <cusolverDn.h>
#include <dlfcn.h>

#include "kernels/gpu/runtime.hpp"
#include "lab/failure.hpp"

namespace ulplab::lu {
namespace {

struct Library {
  void* handle = dlopen(fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR).c_str(), RTLD_LAZY);
  std::string failure = handle == nullptr ? dlerror() : "";
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

template <class Function, class... Arguments>
void call(const char* name, Arguments... arguments) {
  const auto function =
      reinterpret_cast<Function*>(library().handle ? dlsym(library().handle, name) : nullptr);
  if (function == nullptr) throw MachineError("cuSOLVER's {} is missing. {}", name, library().failure);
  if (const cusolverStatus_t status = function(arguments...); status != CUSOLVER_STATUS_SUCCESS)
    throw MachineError("{} failed with status {}", name, static_cast<int>(status));
}

#define CUSOLVER(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

// One for each GPU, kept to the end: making one costs more than a small solve.
cusolverDnHandle_t context() {
  thread_local std::vector<cusolverDnHandle_t> contexts;
  int device = 0;
  gpu::check(cudaGetDevice(&device), "asking for the device");
  contexts.resize(std::max<size_t>(contexts.size(), device + 1));
  if (contexts[device] == nullptr) CUSOLVER(cusolverDnCreate, &contexts[device]);
  return contexts[device];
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

std::optional<std::string> library_missing() {
  return library().handle == nullptr ? std::optional(library().failure) : std::nullopt;
}

template <class T>
std::unique_ptr<Factorizer<T>> library_factorizer(u32 n) {
  return std::make_unique<LibraryFactorizer<T>>(n);
}

template std::unique_ptr<Factorizer<float>> library_factorizer(u32);
template std::unique_ptr<Factorizer<double>> library_factorizer(u32);

}  // namespace ulplab::lu
