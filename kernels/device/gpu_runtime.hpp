// The CUDA runtime, with every call checked and every resource owned.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <cuda_runtime_api.h>

namespace ulplab::gpu {

// Throws a MachineError that names the step, unless it succeeded.
void check(cudaError_t status, const char* step);

void* allocate(size_t bytes);

template <class T>
void fetch(const T* from, std::span<T> to) {
  check(cudaMemcpy(to.data(), from, to.size_bytes(), cudaMemcpyDeviceToHost), "reading a kernel's results");
}

template <class T>
void store(std::span<const T> from, T* to) {
  check(cudaMemcpy(to, from.data(), from.size_bytes(), cudaMemcpyHostToDevice), "copying to the GPU");
}

// An array in the current device's memory.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : data_(static_cast<T*>(allocate(size * sizeof(T)))), size_(size) {}
  explicit Buffer(std::span<const T> values) : Buffer(values.size()) { upload(values); }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return size_; }

  // Makes room for `size` elements. The contents are lost if the buffer grows.
  void reserve(size_t size) {
    if (size <= size_) return;
    *this = Buffer();
    *this = Buffer(size);
  }
  void clear() { check(cudaMemsetAsync(data(), 0, size_ * sizeof(T)), "clearing device memory"); }
  void upload(std::span<const T> values) {
    reserve(values.size());
    store(values, data());
  }
  void download(std::span<T> values) const { fetch<T>(data(), values); }
  [[nodiscard]] std::vector<T> first(size_t count) const {
    std::vector<T> values(count);
    download(values);
    return values;
  }

 private:
  struct Free {
    // A destructor cannot report an error. CUDA keeps it for the next call, which does.
    void operator()(T* data) const { cudaFree(data); }
  };
  std::unique_ptr<T, Free> data_;
  size_t size_ = 0;
};

// The time that the device spends on the work that `enqueue` starts.
double device_seconds(const std::function<void()>& enqueue);

// The same after prepare(), once the kernels are loaded: the median of up to five runs after the first.
double steady_seconds(const std::function<void()>& prepare, const std::function<void()>& enqueue);

}  // namespace ulplab::gpu
