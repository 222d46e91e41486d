#include "experiments/measure/measure.hpp"

#include "experiments/measure/audit.hpp"
#include "reference/function.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab {
namespace {

// Results near these truths, with a screen that is told what to claim.
struct Planted {
  std::vector<double> truths = spread_values(3000, 1, 0, 4, f64);
  std::function<DoubleDouble(u64)> screen = [mids = truths](u64 i) {
    return DoubleDouble{mids[i] * (1 + 0x1p-40), 0, 0x1p-37};
  };

  [[nodiscard]] double got(u64 i) const {
    return round_to(f32, truths[i] * (1 + (0x1p-22 * random_fraction(2, i)))).value;
  }

  [[nodiscard]] Results results(u64 first, u64 count) const {
    return {.format = f32,
            .count = count,
            .first = first,
            .got = [this](u64 i) { return got(i); },
            .decide =
                [this](u64 i, double value, Format format, reference::Depth depth) {
                  return reference::decide({Real::identity, truths[i]}, value, format, {}, depth);
                },
            .estimate = screen,
            .audits = audit_sample(truths.size(), 1),
            .piece_size = 256};
  }

  [[nodiscard]] Measured measured(u64 first, u64 count, const Settings& settings = {}) const {
    const Results all = results(first, count);
    return measure(all, settings, [&](u64 /*begin*/, u64 /*end*/, const auto& loop) {
      loop(
          f32, [&](u64 i) { return std::pair(got(i), screen(i)); },
          [&](u64 i) { return all.decide(i, got(i), f32, reference::Depth::rounding).value().outcome; },
          see_nothing);
    });
  }
};

Json row_json(const Measured& measured) {
  Row row;
  measured.write(row);
  row.max_ulp_upper.reset();
  return as_json(row);
}

TEST(MeasuringLoop, GivesMpfrsRowWithAnyScreenAndInAnyParts) {
  Planted planted;
  planted.truths[77] = 1e39;
  planted.truths[78] = 1e-50;
  planted.screen = [](u64 /*i*/) { return DoubleDouble::unknown(); };
  const Measured exact = planted.measured(0, 3000);
  EXPECT_EQ(exact.tallied.confirmed, 3000);
  for (const double radius : {0x1p-38, 0x1p-26}) {
    planted.screen = [&](u64 i) {
      return DoubleDouble{planted.truths[i] * (1 + 0x1p-40), 0, magnitude(planted.truths[i]) * radius};
    };
    EXPECT_EQ(row_json(planted.measured(0, 3000)), row_json(exact));
  }
  planted.screen = [&](u64 i) { return DoubleDouble{planted.truths[i]}; };
  Measured parts = planted.measured(0, 1000);
  parts.merge(planted.measured(1000, 2000));
  EXPECT_EQ(row_json(parts), row_json(exact));
}

TEST(MeasuringLoop, AnErrorCountsWhereOnlyItsRoundingIsUndecided) {
  const std::vector<DoubleDouble> truths{{1}, {1e-30, 0, 1e-20}, {0, 0, 1}};
  const std::vector<double> got{1 + 0x1p-23, 0x1p-10, 0.5};
  const auto row_of = [&](u64 first, u64 count) {
    const Results results{
        .format = f32,
        .count = count,
        .first = first,
        .got = [&](u64 i) { return got[i]; },
        .decide = [](auto... /*all*/) { return std::optional<reference::Decision>(); },
        .estimate = [&](u64 i) { return truths[i]; },
        .decide_late = [](auto open) { return std::vector<std::optional<Outcome>>(open.size()); }};
    const Settings settings{.max_abs = 1e-5};
    const Measured measured = measure(results, settings, [&](u64 /*begin*/, u64 /*end*/, const auto& loop) {
      loop(f32, [&](u64 i) { return std::pair(got[i], truths[i]); }, leave_open, see_nothing);
    });
    Row row;
    measured.write(row);
    row.bounds = measured.bounds(settings, row);
    return row;
  };
  for (const Row& row : {row_of(0, 3), row_of(1, 2)}) {
    EXPECT_NEAR(row.max_abs.value(), 0x1p-10, 1e-15);
    EXPECT_EQ(row.details["worst_abs"]["index"], 1);
    EXPECT_NEAR(row.details["max_abs_upper"].get<double>(), 1.5, 1e-9);
    EXPECT_EQ(row.undecided, 2);
    EXPECT_EQ(row.verdict(), Verdict::fail);
  }
  EXPECT_NEAR(row_of(0, 3).max_ulp.value(), 1, 1e-9);
  EXPECT_EQ(row_of(2, 1).verdict(), Verdict::undecided);
}

TEST(MeasuringLoop, AScreenThatMissesTheTruthGivesNoFigure) {
  Planted planted;
  EXPECT_LT(planted.measured(0, 3000).tallied.confirmed, 300);
  // It is too small to change a rounding or a witness.
  planted.screen = [&](u64 i) { return DoubleDouble{planted.truths[i] * (1 + 0x1p-45), 0, 0x1p-60}; };
  EXPECT_THROW(std::ignore = planted.measured(0, 3000), MachineError);
}

TEST(MeasuringLoop, ATallyThatMissesAnErrorGivesNoFigure) {
  const Planted planted;
  Tallied blind;
  for (u64 i = 0; i < 3000; ++i) blind.count({.measured = true}, i, 1);
  EXPECT_THROW(conclude(planted.results(0, 3000), blind), MachineError);
}

TEST(MeasuringLoop, AUsersBoundIsDecidedInsideTheScreensRadius) {
  const Planted planted;
  const double most = planted.measured(0, 3000).worst.value().outcome.ulp;
  for (const auto& [limit, verdict] :
       {std::pair(most * (1 + 0x1p-38), Verdict::pass), {std::nextafter(most, 0.0), Verdict::fail}}) {
    const Settings settings{.max_ulp = limit};
    const Measured measured = planted.measured(0, 3000, settings);
    Row row;
    measured.write(row);
    EXPECT_EQ(measured.bounds(settings, row).at(0).verdict, verdict);
  }
}

}  // namespace
}  // namespace ulplab
