#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/sum/gpu_library.hpp"
#include "lab/numeric/arithmetic.hpp"

namespace ulplab::sum {
namespace {

// CUB is called once to learn how much workspace it needs, and once to work.
template <class Call>
void with_workspace(Workspace& workspace, const Call& call) {
  size_t bytes = 0;
  gpu::check(call(nullptr, bytes), "sizing CUB's workspace");
  workspace.reserve(bytes + 1);
  gpu::check(call(workspace.data(), bytes), "running CUB");
}

// CUB gets the types that a user would give it, which choose its tuning and so its order.
template <class T>
using Native = std::conditional_t<std::is_same_v<T, Half>, __half,
                                  std::conditional_t<std::is_same_v<T, Brain>, __nv_bfloat16, T>>;

}  // namespace

template <class T>
void Cub<T>::sum(const T* x, size_t n, T* total, Workspace& workspace) {
  with_workspace(workspace, [&](void* storage, size_t& bytes) {
    return cub::DeviceReduce::Sum(storage, bytes, reinterpret_cast<const Native<T>*>(x),
                                  reinterpret_cast<Native<T>*>(total), n);
  });
}

template <class T>
void Cub<T>::scan(const T* x, size_t n, T* prefixes, Workspace& workspace) {
  with_workspace(workspace, [&](void* storage, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(storage, bytes, reinterpret_cast<const Native<T>*>(x),
                                         reinterpret_cast<Native<T>*>(prefixes), n);
  });
}

template <class Word>
Word* sort_below_top_bit(Word* keys, Word* spare, size_t n, Workspace& workspace) {
  cub::DoubleBuffer<Word> arrays(keys, spare);
  with_workspace(workspace, [&](void* storage, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, arrays, n, 0, (8 * sizeof(Word)) - 1);
  });
  return arrays.Current();
}

template struct Cub<double>;
template struct Cub<float>;
template struct Cub<Half>;
template struct Cub<Brain>;
template u64* sort_below_top_bit(u64*, u64*, size_t, Workspace&);
template u32* sort_below_top_bit(u32*, u32*, size_t, Workspace&);
template u16* sort_below_top_bit(u16*, u16*, size_t, Workspace&);

}  // namespace ulplab::sum
