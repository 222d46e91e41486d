#include "experiments/judge/figures.hpp"

#include "experiments/measure/measure.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {

void measure_output(TrueResults& truth, const Array& got, bool signed_zeros, const Settings& settings,
                    Row& row) {
  const Placement& placement = truth.placement();
  const Format format = truth.format();
  const auto estimate = [&](u64 index) { return truth[placement.position_of(index)].truth; };
  // MPFR goes by position, since the results of a lane share their sums.
  const auto decide_late = [&](std::span<const u64> indices) {
    std::vector<u64> positions(indices.size());
    std::ranges::transform(indices, positions.begin(),
                           [&](u64 index) { return placement.position_of(index); });
    std::ranges::sort(positions);
    std::vector<std::optional<Outcome>> decided(indices.size());
    truth.decide_each(positions, [&](size_t k, const Decider& decider, size_t j, u64& cost) {
      const u64 index = placement.index_of(positions[k]);
      if (const auto decision = decider(j, got[index], format, reference::Depth::rounding, cost))
        decided[std::ranges::lower_bound(indices, index) - indices.begin()] = decision->outcome;
    });
    return decided;
  };
  // The screen was audited when it was made, for all the outputs.
  const Results results{.format = format,
                        .count = got.size(),
                        .got = [&](u64 index) { return got[index]; },
                        .decide =
                            [&](u64 index, double value, Format /*format*/, reference::Depth depth) {
                              return truth.decide(placement.position_of(index), value, depth);
                            },
                        .estimate = estimate,
                        .decide_late = decide_late,
                        .signed_zeros = signed_zeros,
                        .median = true};
  const auto screen = [&](u64 index) {
    const DoubleDouble value = estimate(index);
    return std::pair(got[index], truth.is_vague(value) ? DoubleDouble::unknown() : value);
  };
  const Measured measured = measure(results, settings, [&](u64 /*begin*/, u64 /*end*/, const auto& loop) {
    vectorized([&] { loop(format, screen, leave_open, see_nothing); });
  });
  measured.write(row);
  row.details.update({{"median_ulp", figure(measured.median_ulp)},
                      {"histogram", histogram_json(measured.tallied.histogram)},
                      {"not_finite", measured.tallied.not_finite},
                      {"confirmed", measured.tallied.confirmed}});
  row.bounds = measured.bounds(settings, row);
}

}  // namespace ulplab::judge
