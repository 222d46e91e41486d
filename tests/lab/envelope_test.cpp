#include "lab/envelope.hpp"

#include <map>

#include <gtest/gtest.h>

#include "lab/random.hpp"

namespace ulplab {
namespace {

TEST(Envelope, KeepsTheLargestErrorOfEachBinInAnyOrder) {
  for (u64 seed = 0; seed < 50; ++seed) {
    std::array<Envelope, 2> halves;
    std::map<size_t, Envelope::Point> right;
    for (u64 i = 0; i < 200; ++i) {
      // From the first few bins, or from all of them.
      const double size = double_of(random_bits(seed, i) >> (1 + (seed % 12)));
      const auto error = static_cast<double>(random_bits(seed + 99, i) % 1000);
      halves.at(i % 2).add(size, error);
      right[Envelope::bin_of(size)].merge({Envelope::placed(size), error, 1});
    }
    halves[0].merge(halves[1]);
    const std::vector<Envelope::Point> points = halves[0].points();
    ASSERT_EQ(points.size(), right.size());
    for (size_t i = 0; const auto& [bin, point] : right) {
      const auto [size, error, count] = points[i++];
      EXPECT_EQ(std::tie(size, error, count), std::tie(point.size, point.error, point.count));
    }
  }
}

}  // namespace
}  // namespace ulplab
