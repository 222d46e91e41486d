// The one measuring loop. Each result is screened, decided by MPFR if that leaves it open, and tallied. Then
// the screen is audited, and the witnesses of the maxima are found.
#pragma once

#include "experiments/measure/measured.hpp"
#include "experiments/measure/results.hpp"
#include "lab/parallel.hpp"

namespace ulplab {

inline Demands demands_of(const Results& results, const Settings& settings) {
  return {results.signed_zeros, !results.exact && (settings.max_ulp || settings.max_abs),
          settings.max_ulp.value_or(infinity()), settings.max_abs.value_or(infinity())};
}

// The most by which a result can be off, where its truth has a radius.
struct Ceiling {
  double ulp;
  double absolute;
};
Ceiling ceiling_of(Format format, double got, DoubleDouble truth);

// All that follows the pass, which kernels/measure/gpu_pass.cuh makes on a GPU.
// `errors` has each result's, if the median is wanted.
Measured conclude(const Results& results, Tallied tallied, std::span<double> errors = {});

// With the pass on the host's threads. piece(begin, end, loop) sets up what the experiment needs for those
// indices, and calls loop(format, screen, decide, see), whose steps are compiled into it:
//   screen(index)        the result and the estimate of its truth, as a pair
//   decide(index)        MPFR's outcome, or nothing to leave it to `decide_late`
//   see(index, outcome)  is told of each outcome, in order
template <class Piece>
Measured measure(const Results& results, const Settings& settings, const Piece& piece) {
  const Array storage(f64, results.median ? results.count : 0);
  const std::span<double> errors = storage.values<double>();
  const Demands demands = demands_of(results, settings);
  const auto pass = [&](Tallied& own, u64 begin, u64 end) {
    const auto loop = [&](Format format, const auto& screen, const auto& decide, const auto& see) {
      for (u64 k = begin, index = results.first + begin; k < end; ++k, ++index) {
        const std::pair<double, DoubleDouble> known = screen(index);
        const auto count = [&](const Outcome& outcome) {
          const double error = own.count(outcome, index, known.first);
          if (!errors.empty()) errors[k] = error;
          see(index, outcome);
          return true;
        };
        if (screened(format, demands, known.first, known.second, count)) continue;
        if (const std::optional<Outcome> outcome = decide(index)) {
          count(*outcome);
          ++own.confirmed;
        } else {
          own.open.push_back(index);
        }
      }
    };
    piece(results.first + begin, results.first + end, loop);
  };
  return conclude(results, parallel_merge(results.count, Tallied{}, pass, results.piece_size), errors);
}

// For results without a screen. decider(begin) gives what decides those of one piece, in order.
Measured measure_unscreened(const Results& results,
                            const std::function<std::function<Outcome(u64 index)>(u64 begin)>& decider);

// Steps for a loop that has no use for them.
inline constexpr auto leave_open = [](u64 /*index*/) { return std::optional<Outcome>(); };
inline constexpr auto see_nothing = [](u64 /*index*/, const Outcome& /*outcome*/) {};

}  // namespace ulplab
