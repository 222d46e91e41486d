// What a comparison keeps of each element beside the tally. The steps are the same on the host and on a GPU.
#pragma once

#include "kernels/compare/moments.hpp"
#include "lab/envelope.hpp"
#include "lab/numeric/grid.hpp"
#include "lab/suspects.hpp"
#include "lab/tallied.hpp"
#include "lab/tensor.hpp"
#include "ulplab/detail/fixed_array.hpp"

namespace ulplab::compare {

inline constexpr size_t piece_size = 1 << 21;  // What a file is read in.
inline constexpr size_t tile_size = 1 << 14;   // An element's neighbours.
inline constexpr size_t listed_worst = 10;

// The results whose errors are followed: GOT, WANT correctly rounded, and two planted bugs.
enum Series : unsigned char {
  got_series,
  rounded_series,
  zeros_series,
  narrow_series,
  series_count
};  // NOLINT(cppcoreguidelines-use-enum-class)

struct Rules {
  Format format;
  std::optional<Format> narrower;
  std::optional<Tolerance> tolerance;
};

struct Signs {
  FixedArray<u64, series_count> outside{};   // Of the tolerance.
  FixedArray<bool, series_count> differs{};  // A bug is more than an ULP off somewhere.
  u64 broken = 0;                            // Outside the tolerance, and not correctly rounded.

  ULPLAB_HD void merge(const Signs& other) {
    for (int series = 0; series < series_count; ++series) {
      outside[series] += other.outside[series];
      differs[series] |= other.differs[series];
    }
    broken += other.broken;
  }

  // A planted bug that has shown itself, and that the tolerance has caught, needs no more pieces.
  [[nodiscard]] bool needs_planting(const Rules& rules) const {
    const auto shown = [&](Series bug) { return differs[bug] && (!rules.tolerance || outside[bug] > 0); };
    return !shown(zeros_series) || (rules.narrower && !shown(narrow_series));
  }
};

// A sink has `signs`, point(series, size, error) and suspect(index, ulp, score).
template <class Sink>
ULPLAB_HD bool follow(const Rules& rules, Series series, double size, double error, Sink& sink) {
  const bool outside = rules.tolerance && !rules.tolerance->admits(size, error);
  sink.signs.outside[series] += static_cast<u64>(outside);
  sink.point(series, size, error);
  return outside;
}

// Near a zero any error is many ULP, so a suspect's score counts in those of its tile's mean size.
template <class Sink>
ULPLAB_HD void see(Format format, const Rules& rules, u64 index, double want, double mean,
                   const Outcome& outcome, Sink& sink) {
  const double size = magnitude(want);
  const double error = outcome.special_mismatch ? infinity() : outcome.absolute;
  const bool outside = follow(rules, got_series, size, error, sink);
  if (outcome.special_mismatch || outcome.steps > 0) {
    sink.suspect(index, outcome.special_mismatch ? error : outcome.ulp,
                 error / ulp(format, larger(mean, size)));
    sink.signs.broken += static_cast<u64>(outside);
  }
  if (const double nearest = Grid{format}(want); is_finite(nearest))
    follow(rules, rounded_series, size, magnitude(nearest - want), sink);
}

template <class Sink>
ULPLAB_HD void plant(const Rules& rules, double want, Sink& sink) {
  const auto bug = [&](Series series, double got) {
    const double error = absolute_error(rules.format, got, want);
    follow(rules, series, magnitude(want), error, sink);
    sink.signs.differs[series] |= error > ulp(rules.format, want);
  };
  bug(zeros_series, 0);
  bug(narrow_series, Grid{rules.format}(Grid{rules.narrower.value_or(rules.format)}(want)));
}

// The host's sink, and what a GPU's come to.
struct alignas(128) Seen {
  Signs signs;
  Moments moments;
  std::array<Envelope, series_count> envelopes;
  Suspects worst{listed_worst, true};
  Suspects suspects{cluster_suspects, false};

  void point(Series series, double size, double error) { envelopes[series].add(size, error); }

  void suspect(u64 index, double ulp, double score) {
    worst.add(ulp, index);
    suspects.add(score, index);
  }

  void merge(const Seen& other) {
    moments.merge(other.moments);
    signs.merge(other.signs);
    for (int series = 0; series < series_count; ++series) envelopes[series].merge(other.envelopes[series]);
    worst.merge(other.worst);
    suspects.merge(other.suspects);
  }
};

struct Scanned {
  Seen seen;
  u64 got_hash = 0;
  u64 want_hash = 0;
  bool fits = true;  // Every value is one of its format's.
};

// Of two tensors of one size on one GPU. Only these figures come back.
Tallied gpu_scan(const Tensor& got, const Tensor& want, const Rules& rules, Scanned& scanned);

}  // namespace ulplab::compare
