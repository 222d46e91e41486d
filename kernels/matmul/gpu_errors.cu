#include <cub/device/device_radix_sort.cuh>

#include "kernels/matmul/shares.hpp"
#include "kernels/measure/gpu_pass.cuh"
#include "lab/tensor.hpp"

namespace ulplab::matmul {
namespace {

// The pass also lists the elements whose shares need MPFR.
struct Listing {
  struct Own {
    ULPLAB_HD void merge(const Own& /*other*/) {}
  };

  Elements got;
  Screens screens;
  gpu::List<u64> vague;

  __device__ static void start() {}
  __device__ static void finish_tile() {}
  __device__ __forceinline__ gpu::Result screen(u64 index, Own& /*own*/) const {
    const double result = got[index];
    if (ErrorParts unused; is_finite(result) && !screens.add(index, result, unused)) vague.add(index);
    return {result, screens.given[index]};
  }
  __device__ static void see(u64 /*index*/, const gpu::Result& /*result*/, const Outcome& /*outcome*/,
                             Own& /*own*/) {}
};

struct Sharing {
  Format format;
  Elements got;
  u64 count;
  Screens screens;
  const Settled* settled;  // By index.
  u64 settled_count;
  double* errors;

  [[nodiscard]] __device__ ErrorParts parts_of(u64 index) const {
    u64 low = 0;
    for (u64 high = settled_count; low < high;) {
      const u64 middle = (low + high) / 2;
      if (settled[middle].index < index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const Settled* const exact = low < settled_count && settled[low].index == index ? &settled[low] : nullptr;
    const double y = got[index];
    bool measured = false;
    if (exact != nullptr && exact->open) {
      errors[index] = exact->outcome.special_mismatch ? -1 : magnitude(exact->outcome.signed_ulp);
      measured = exact->outcome.measured;
    } else {
      screened(format, y, screens.given[index],
               [&](const Outcome& outcome) { return measured = outcome.measured; });
    }
    ErrorParts parts;
    return measured && !screens.add(index, y, parts) && exact != nullptr ? exact->parts : parts;
  }
};

constexpr unsigned share_threads = 128;

// A block takes a piece. Its threads find the elements' shares, and the first adds them up in order.
__global__ void __launch_bounds__(share_threads)
    share_kernel(Sharing sharing, u64 first_piece, ErrorParts* pieces) {
  __shared__ __align__(8) FixedArray<std::byte, share_threads * sizeof(ErrorParts)> storage;
  auto* const found = reinterpret_cast<ErrorParts*>(storage.elements);
  const u64 piece = first_piece + blockIdx.x;
  const u64 end = smaller<u64>(sharing.count, (piece + 1) * piece_size);
  ErrorParts sum;
  for (u64 first = piece * piece_size; first < end; first += share_threads) {
    found[threadIdx.x] = first + threadIdx.x < end ? sharing.parts_of(first + threadIdx.x) : ErrorParts{};
    __syncthreads();
    for (unsigned k = 0; threadIdx.x == 0 && k < share_threads; ++k) sum.merge(found[k]);
    __syncthreads();
  }
  if (threadIdx.x == 0) pieces[piece] = sum;
}

// The special mismatches are -1, and sort first.
double median_of(const gpu::Buffer<double>& errors, u64 mismatches) {
  if (mismatches == errors.size()) return quiet_nan();
  const gpu::Buffer<double> spare(errors.size());
  cub::DoubleBuffer<double> keys(errors.data(), spare.data());
  size_t bytes = 0;
  const auto sort = [&](void* memory) {
    gpu::check(cub::DeviceRadixSort::SortKeys(memory, bytes, keys, errors.size()), "finding the median");
  };
  sort(nullptr);
  const gpu::Buffer<std::byte> scratch(bytes);
  sort(scratch.data());
  double median = 0;
  gpu::fetch<double>(keys.Current() + mismatches + ((errors.size() - mismatches - 1) / 2), {&median, 1});
  return median;
}

}  // namespace

std::optional<ProductErrors> gpu_errors(const Array& got, const Screens& screens, Demands demands,
                                        const std::function<void(std::span<Settled>)>& settle) {
  const u64 count = got.size();
  const u64 most_open = (count / 64) + 1024;
  const gpu::Buffer<std::byte> results(got.bytes());
  const Elements elements({results.data(), got.format()}, {});
  const gpu::Buffer<double> errors(count);
  const gpu::Indices vague(most_open);
  gpu::Pass<Listing> pass(got.format(), demands, piece_size, most_open, errors.data());
  pass.add({elements, screens, vague.list()}, 0, count);
  std::optional<Tallied> tallied = pass.tallied();
  std::optional<std::vector<u64>> others = vague.all();
  if (!tallied || !others) return std::nullopt;

  std::vector<u64> open = std::exchange(tallied->open, {});
  std::ranges::sort(open);
  std::ranges::sort(*others);
  std::vector<u64> either;
  std::ranges::set_union(open, *others, std::back_inserter(either));
  std::vector<Settled> settled(either.size());
  std::ranges::transform(either, settled.begin(), [&](u64 index) {
    return Settled{index, std::ranges::binary_search(open, index),
                   std::ranges::binary_search(*others, index)};
  });
  settle(settled);
  Tallied late;
  for (const Settled& exact : settled) {
    if (exact.open) late.count(exact.outcome, exact.index, got[exact.index]);
    late.confirmed += static_cast<u64>(exact.open);
  }
  tallied->merge(late);

  const gpu::Buffer<Settled> known{std::span<const Settled>(settled)};
  const gpu::Buffer<ErrorParts> pieces((count + piece_size - 1) / piece_size);
  const Sharing sharing{got.format(), elements, count, screens, known.data(), known.size(), errors.data()};
  constexpr size_t launch_pieces = 1 << 11;  // Calibrated, as in gpu_slices.hpp.
  gpu::in_slices(pieces.size(), launch_pieces, [&](u64 first, size_t blocks) {
    gpu::launch(share_kernel, blocks, share_threads, sharing, first, pieces.data());
  });
  return ProductErrors{*tallied, pieces.first(pieces.size()),
                       median_of(errors, tallied->tally.special_mismatches.count)};
}

}  // namespace ulplab::matmul
