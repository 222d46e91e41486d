#include "lab/median.hpp"

#include <mutex>
#include <numeric>

#include "lab/parallel.hpp"
#include "ulplab/detail/portable.hpp"

namespace ulplab {

// The errors' leading bits say in which bucket it lies.
double median_of(std::span<const double> errors) {
  constexpr size_t buckets = 1 << 15;
  const auto bucket = [](double error) { return bits_of(error) >> 48; };
  std::vector<u64> counts(buckets);
  std::mutex guard;
  parallel_chunks(errors.size(), [&](size_t begin, size_t end) {
    std::vector<u64> own(2 * buckets);
    for (size_t i = begin; i < end; ++i) ++own[bucket(errors[i])];
    const std::scoped_lock lock(guard);
    std::ranges::transform(counts, own, counts.begin(), std::plus());
  });
  const u64 total = std::reduce(counts.begin(), counts.end());
  if (total == 0) return quiet_nan();
  u64 rank = (total - 1) / 2;
  u32 middle = 0;
  while (rank >= counts[middle]) rank -= counts[middle++];
  std::vector<double> members;
  std::ranges::copy_if(errors, std::back_inserter(members),
                       [&](double error) { return bucket(error) == middle; });
  std::ranges::nth_element(members, members.begin() + static_cast<i64>(rank));
  return members[rank];
}

}  // namespace ulplab
