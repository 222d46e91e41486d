#include "lab/numeric/enclosure.hpp"

#include "lab/numeric/tally.hpp"
#include "lab/random.hpp"
#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

// Whatever the truth is within the enclosure, the ceilings hold, and a settled rounding is the right one.
TEST(Enclosure, NeverClaimsMoreThanItKnows) {
  int settled_count = 0;
  for (u64 i = 0; i < 3000; ++i) {
    const Format format = i % 2 == 0 ? f32 : f16;
    const Rounding rounding = std::array{Rounding::nearest_even, Rounding::nearest_even, Rounding::up}[i % 3];
    const double base = i % 7 == 0 ? 1 : random_value(format, 4, i) / 2;
    const double step = ulp(format, base);
    const double got = round_to(format, base + (static_cast<double>(random_bits(5, i) % 3) * step)).value;
    const Enclosure enclosure{base + (static_cast<double>(random_bits(6, i) % 4) * step / 4), step / 64,
                              static_cast<int>(random_bits(7, i) % 3) - 1};
    const auto [outcome, settled] =
        assess(format, {rounding}, got, enclosure, true, [](const Assessment& found) { return found; });
    settled_count += static_cast<int>(settled);
    for (const double offset : {-1.0, -0x1p-30, 0x1p-30, 1.0}) {
      if (offset * enclosure.side < 0) continue;
      const auto truth = rational::of(enclosure.mid) + rational::of(offset * enclosure.radius);
      const u64 steps = steps_between(format, got, rational::rounded(format, truth, rounding));
      ASSERT_TRUE(settled ? outcome.steps == steps : outcome.steps >= steps) << i;
      ASSERT_GE(rational::of(outcome.ulp), rational::ulp_error(format, got, truth)) << i;
      ASSERT_GE(rational::of(outcome.absolute), abs(rational::of(got) - truth)) << i;
    }
  }
  EXPECT_GT(settled_count, 2000);
  EXPECT_LT(settled_count, 3000);
}

TEST(Tally, MergesExactlyInAnyOrderAndGivesTiesToTheLowestIndex) {
  Tally whole;
  std::array<Tally, 3> parts;
  for (u64 i = 0; i < 1000; ++i) {
    const Outcome outcome{.ulp = static_cast<double>(i % 50),
                          .steps = i % 2,
                          .measured = true,
                          .special_mismatch = i % 100 == 49};
    whole.add(outcome, i);
    parts[random_bits(8, i) % 3].add(outcome, i);
  }
  parts[2].merge(parts[0]);
  parts[2].merge(parts[1]);
  for (const Tally& tally : {whole, parts[2]}) {
    EXPECT_EQ(tally.peaks[Measure::ulp].index, 99);
    EXPECT_EQ(tally.misrounded, 490);
    EXPECT_EQ(tally.special_mismatches.count, 10);
    EXPECT_EQ(tally.special_mismatches.first, 49);
  }
}

TEST(Tally, EachHistogramEdgeBelongsToItsBin) {
  for (int bin = 0; bin + 1 < histogram_bins; ++bin) {
    EXPECT_EQ(histogram_bin(histogram_upper_edge(bin)), bin);
    EXPECT_EQ(histogram_bin(std::nextafter(histogram_upper_edge(bin), infinity())), bin + 1);
  }
}

}  // namespace ulplab
