#include "lab/block_scales.hpp"

#include "tests/support/support.hpp"

namespace ulplab {

TEST(BlockScales, TheShapeOfTheScalesGivesTheBlock) {
  EXPECT_EQ(block_of({7168, 576}, {56, 5}), (Extents{128, 128}));
  EXPECT_EQ(block_of({8, 300}, {8, 3}), (Extents{1, 128}));
  EXPECT_EQ(block_of({8, 300}, {1, 1}), (Extents{8, 300}));
  EXPECT_EQ(block_of({2, 6}, {2, 2}), (Extents{1, 3}));
  EXPECT_EQ(block_of({8, 512}, {8, 3}), std::nullopt);
  EXPECT_EQ(block_of({8, 512}, {16, 8}), std::nullopt);
  EXPECT_EQ(block_of({256, 64}, {64, 8}), std::nullopt);
}

TEST(BlockScales, EachPlaceOfASwizzleHasOneScale) {
  const Swizzle swizzle{130, 6};
  EXPECT_EQ(swizzle.size(), 256 * 8);
  EXPECT_EQ(swizzle.place(33, 5), 512 + 16 + 4 + 1);
  for (u64 place = 0; place < swizzle.size(); ++place) {
    const auto [row, column] = swizzle.at(place);
    ASSERT_EQ(swizzle.place(row, column), place);
  }
}

}  // namespace ulplab
