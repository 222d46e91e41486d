// Each element of an output against the limits of one grade, on either device.
#pragma once

#include "kernels/judge/group_sums.hpp"
#include "kernels/judge/known.hpp"
#include "kernels/judge/survey.hpp"
#include "lab/envelope.hpp"

namespace ulplab::judge {

// The element with the largest error over some limit.
struct Excess {
  Peak share;
  double error = 0;
  double allowed = 0;

  ULPLAB_HD void add(u64 index, double its_error, double its_allowed) {
    if (its_error / its_allowed > share.value)
      merge({{its_error / its_allowed, index}, its_error, its_allowed});
  }
  ULPLAB_HD void merge(const Excess& other) {
    Peak both = share;
    both.merge(other.share);
    if (!other.share.empty() && both.index == other.share.index) *this = other;
  }
};

// The envelopes from which a tolerance is chosen.
enum Series : unsigned char {
  own_errors,
  rounded_errors,  // Of the correctly rounded result.
  zero_errors,     // Of an output that is all zeros.
  allowed_errors,
  nonzero_sizes,  // Of the truths that are not 0.
};
inline constexpr size_t series_count = 5;

// Merges in any order.
struct ElementCounts {
  Excess limit;
  Excess proven;
  Excess rounding;  // Against the last rounding alone.
  u64 beyond = 0;
  u64 open = 0;   // The truth's radius, or the lack of a limit, leaves it unknown whether they conform.
  u64 blind = 0;  // A zero would pass, though the truth does not round to one.
  double zeros_ulp = 0;  // The largest error of an output that is all zeros.

  ULPLAB_HD void add(const ElementCounts& other) {
    limit.merge(other.limit);
    proven.merge(other.proven);
    rounding.merge(other.rounding);
    beyond += other.beyond;
    open += other.open;
    blind += other.blind;
    zeros_ulp = larger(zeros_ulp, other.zeros_ulp);
  }
};

// A sink has point(series, size, error), and suspect(index, share) for an element beyond its limit.
struct LimitPass {
  Pairs pairs;
  Segments segments;
  const double* spreads;
  const double* bounds;
  const float* squares;  // If there are any.
  double factor;         // Of the spreads in a limit.
  double margin;         // The spreads that a tolerance admits.
  bool estimated;

  template <class Sink>
  ULPLAB_HD GroupSums operator()(u64 segment, ElementCounts& counts, Sink& sink) const {
    const graph::Window own = graph::segment_at(segment, segments.width);
    GroupSums sums;
    for (u64 i = own.first; i < own.first + own.count; ++i) add(i, counts, sums, sink);
    for (size_t k = 0; k < graph::replay_count && squares != nullptr; ++k)
      sums.replayed[k] = squares[(segment * graph::replay_count) + k];
    return sums;
  }

 private:
  template <class Sink>
  ULPLAB_HD void add(u64 i, ElementCounts& counts, GroupSums& sums, Sink& sink) const {
    const Format format = pairs.format;
    const Known known(pairs.truth[i], spreads[i], bounds[i], factor, format);
    if (!known.truth.known()) {
      ++counts.open;
      return;
    }
    const u64 index = pairs.first + i;
    const double got = pairs.got(0, i);
    const double size = magnitude(known.truth.high);
    const double error = known.error_of(format, got);
    sink.point(own_errors, size, error);
    const double of_zero = known.error_of(format, 0);
    sink.point(zero_errors, size, of_zero);
    counts.zeros_ulp = larger(counts.zeros_ulp, of_zero / ulp(format, size));
    if (const double nearest = Grid{format}(known.truth.high); is_finite(nearest)) {
      const double half = graph::half_ulp(format, size);
      sink.point(rounded_errors, size, known.truth.distance(nearest));
      sink.point(allowed_errors, size, half + smaller(margin * known.spread, known.bound));
      counts.blind +=
          static_cast<u64>(magnitude(nearest) >= format.min_normal() && known.limit + half >= size);
      // An estimate of 0 is off by binary64's roundings, which are 2^-29 of those in the spread.
      const bool nonzero = size > (estimated ? 0x1p-20 * known.spread : known.truth.radius);
      if (nonzero) sink.point(nonzero_sizes, size, 0);
      sums.count += 1;
      sums.nonzero += static_cast<double>(nonzero);
      sums.truths += nonzero ? size * GroupSums::scale : 0;
      sums.spreads += known.spread * GroupSums::scale;
      sums.limits += known.limit * GroupSums::scale;
    }
    double share = infinity();
    if (is_finite(error)) {
      // An error counts against the output only as far as it is certain.
      const double certain = larger(0.0, error - known.truth.radius);
      const double rounding = known.rounding_of(format, got);
      const double allowed = known.limit + rounding;
      share = certain / allowed;
      if (known.guessed && share > 1) {
        ++counts.open;
        return;
      }
      counts.limit.add(index, certain, allowed);
      counts.proven.add(index, certain, known.proven(format, got));
      counts.rounding.add(index, certain, rounding);
      counts.open += static_cast<u64>(share <= 1 && error > allowed * (1 + 0x1p-20));
      if (known.spread > 0) {
        const double excess = smaller(larger(0.0, certain - rounding) / known.spread, 0x1p200);
        sums.noisy += 1;
        sums.squares += excess * excess;
      }
    }
    if (share <= 1) return;
    ++counts.beyond;
    sink.suspect(index, share);
  }
};

}  // namespace ulplab::judge
