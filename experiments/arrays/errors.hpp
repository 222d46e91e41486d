// The contract's measures of an array, from a truth that is known as the sum of two doubles.
#pragma once

#include <functional>
#include <span>

#include "lab/enclosure.hpp"
#include "lab/record.hpp"

namespace ulplab {

// The truth is within `radius` of high + low. If that settles the rounding, it returns use(outcome), in which
// the errors are ceilings, and otherwise false. Copying the outcome out would cost more than finding it.
template <class Use>
[[gnu::always_inline]] inline bool screened(Format format, double got, double high, double low, double radius,
                                            const Use& use) {
  if (radius == infinity()) return false;
  const double reach = (magnitude(low) + radius) * (1 + 0x1p-50);
  if (format != f64) {
    const Enclosure enclosure{high, reach, magnitude(low) > radius ? sign_of(low) : 0};
    return assess(format, {}, got, enclosure, false,
                  [&](const Assessment& found) { return found.settled && use(found.outcome); });
  }
  // Below a power of two the spacing halves.
  const double spacing = ulp(f64, high);
  if (reach > 0 && (2 * reach >= spacing || (bits_of(high) & f64.fraction_mask()) == 0)) return false;
  Outcome outcome = classify(f64, got, {high, false});
  if (outcome.measured) {
    // A difference that overflows may still be a modest number of ULP. Its terms are large, so halve exactly.
    const double scale = is_finite(got - high) ? 1 : 0.5;
    const double error = ((got * scale) - (high * scale)) - (low * scale);
    const double ceiling =
        (magnitude(error) + radius) * (reach > 0 || outcome.steps > 1ULL << 51 ? 1 + 0x1p-50 : 1);
    outcome.absolute = ceiling / scale;
    outcome.ulp = ceiling / spacing / scale;
    outcome.signed_ulp = error / spacing / scale;
  }
  return use(outcome);
}

// Whether the ceiling of an error breaks the user's limit, and the error itself may not.
inline bool on_the_edge(double ceiling, double estimate, std::optional<double> limit) {
  return limit && ceiling > *limit && estimate - (ceiling - estimate) <= *limit * (1 + 0x1p-40);
}

// |got - (high + low)|, which is infinite for a special mismatch alone, and 0 for a special that matches.
[[gnu::always_inline]] inline double absolute_error(Format format, double got, double high, double low = 0) {
  if (!is_finite(got) || !(magnitude(high) <= format.max_finite())) [[unlikely]] {
    const Rounded truth =
        is_finite(high) ? round_to(format, unrounded(high, sign_of(low))) : round_to(format, high);
    const Outcome outcome = classify(format, got, truth);
    if (!outcome.measured) return outcome.special_mismatch ? infinity() : 0;
  }
  return smaller(magnitude((got - high) - low), f64.max_finite());
}

// The lower median of those that are not negative.
double median_of(std::span<const double> errors);

// What a screen knows of one element's errors: their ceilings, and how much of each may be slack.
struct Ceilings {
  Outcome outcome;
  double slack = 0;  // In absolute terms.
};

// The row's counts, maxima and witnesses, from a tally of ceilings and the exact judgement of an index. The
// highest ceiling need not be the largest error's, so unless they are all tight, `ceilings` gives those of
// any of the row's `count` elements again, and each that could be the worst is decided.
void take_maxima(const Tally& tally, const std::function<Witness(u64)>& witness, Row& row,
                 const std::function<Ceilings(u64)>& ceilings = {});

}  // namespace ulplab
