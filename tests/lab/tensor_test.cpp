#include "lab/tensor.hpp"

#include <numeric>

#include "tests/support/inputs.hpp"

namespace ulplab {
namespace {

TEST(Tensor, GivesItsValuesInCOrderWhateverItsStrides) {
  std::vector<float> memory(4001);
  std::iota(memory.begin(), memory.end(), -2000);
  for (u64 trial = 0; trial < 300; ++trial) {
    Draws draws{trial};
    Tensor tensor{&memory[2000]};
    for (u64 rank = draws.below(5); rank > 0; --rank) {
      tensor.shape.push_back(1 + draws.below(4));
      tensor.strides.push_back(draws.among({0, 1, 1, 2, 4, 8, -1, -3, 12}));
    }
    const u64 first = draws.below(tensor.size());
    const Array values = tensor.values(first, tensor.size() - first);
    for (u64 i = first; i < tensor.size(); ++i) {
      const Extents place = coordinates_of(i, tensor.shape);
      i64 offset = 0;
      for (size_t axis = 0; axis < place.size(); ++axis)
        offset += static_cast<i64>(place[axis]) * tensor.strides[axis];
      ASSERT_EQ(values[i - first], offset) << trial;
    }
  }
}

TEST(Tensor, GivesAnyRunOfAMatrixThatHasManyTiles) {
  std::vector<float> memory(1 << 17);
  std::iota(memory.begin(), memory.end(), 0);
  for (u64 trial = 0; trial < 40; ++trial) {
    Draws draws{trial};
    const u64 rows = draws.among({1, 63, 64, 130});
    const u64 columns = draws.among({2, 128, 129, 400});
    const Tensor tensor{memory.data(), f32, {rows, columns}, {1, 131}};
    const u64 first = draws.below(tensor.size());
    const Array values = tensor.values(first, 1 + draws.below(tensor.size() - first));
    for (u64 i = first; i < first + values.size(); ++i)
      ASSERT_EQ(values[i - first], (i / columns) + (i % columns * 131)) << trial;
  }
}

TEST(Tensor, HoldsFp8InBytes) {
  const std::array<unsigned char, 4> codes{0x38, 0xfe, 0x01, 0x80};
  EXPECT_EQ(values_of(Tensor{codes.data(), e4m3, {4}}.values()), (std::vector<double>{1, -448, 0x1p-9, 0}));
  EXPECT_EQ(std::memcmp(input_of({1, -448, 0x1p-9, -0.0}, {}, e4m3).tensor.data, codes.data(), 4), 0);
}

TEST(Tensor, IsCopiedOnlyIfItMustBe) {
  const Tensor dense = input_of({1, 2, 3}).tensor;
  EXPECT_EQ(dense.values().bytes().data(), dense.data);
  std::array<std::byte, 16> unaligned{};
  std::memcpy(&unaligned[1], dense.data, 12);
  EXPECT_EQ(values_of(Tensor{&unaligned[1], f32, {3}}.values()), (std::vector<double>{1, 2, 3}));
}

TEST(Tensor, ThatIsMalformedIsRefused) {
  const float one = 1;
  for (const Tensor& tensor : {Tensor{nullptr, f32, {1}},
                               {&one, {3, 4, 3, Specials::ieee}, {1}},
                               {&one, f32, {1, 1}, {1}},
                               {&one, f32, {1 << 20, 1 << 20}, {0, 0}}})
    EXPECT_THAT(refusal([&] { std::ignore = tensor.values(); }), HasSubstr("a tensor"));
}

}  // namespace
}  // namespace ulplab
