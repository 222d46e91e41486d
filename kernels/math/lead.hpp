// What a search keeps of a tile, on the host and on the GPU alike: where its largest error is.
#pragma once

#include "kernels/math/scan.hpp"

namespace ulplab::math {

struct Lead {
  Peak peak;             // An error that the screen's radius cannot explain away.
  u64 mismatch = ~0ULL;  // The first special mismatch.

  ULPLAB_HD void merge(const Lead& other) {
    peak.merge(other.peak);
    mismatch = smaller(mismatch, other.mismatch);
  }
};

// Offsets must ascend from call to call. An open rounding does not matter here, so an error next to a half is
// ranked like any other. Steps are too coarse to lead anywhere, and ULP stand for them.
template <class Truth>
ULPLAB_HD void pursue(const Criteria& criteria, Measure measure, double x, double got, Truth truth,
                      u32 offset, Lead& lead) {
  assess(criteria.format, criteria.rule(), got, truth, criteria.relative, [&](const Assessment& found) {
    const Outcome& outcome = found.outcome;
    if (outcome.special_mismatch) lead.mismatch = smaller<u64>(lead.mismatch, offset);
    if (!outcome.measured || (outcome.flushed && criteria.flushes)) return;
    // The ceiling is as far above the estimate as the error may be below it.
    const double estimate = magnitude(outcome.signed_ulp);
    double least = outcome.ulp > estimate ? estimate - (outcome.ulp - estimate) : estimate;
    if (measure == Measure::absolute || measure == Measure::relative)
      least = (measure == Measure::absolute ? outcome.absolute : outcome.relative) *
              smaller(1.0, least / outcome.ulp);
    if (measure == Measure::excess) least -= criteria.allowance(x);
    if (least > lead.peak.value) lead.peak = {least, offset};
  });
}

}  // namespace ulplab::math
