#include "experiments/math/search/schedule.hpp"

#include <algorithm>

namespace ulplab::math {
namespace {

// A larger round would only put off the next checkpoint. A long search has more beams instead.
constexpr double largest_round = 1ULL << 35;
constexpr double longest_round = 5;

constexpr double first_timed_round = 1 << 14;
constexpr double timed_growth = 8;
constexpr u64 most_growing_rounds = 7;  // They reach the largest.
constexpr double least_round = 64;
constexpr u64 closing_rounds = 4;

}  // namespace

// Calibrated: a beam has found its place in a dozen rounds, and then gains slowly. Which place that is
// varies, so a large budget does better with three.
Round next_round(Budget budget, const SearchState& state, int arguments) {
  const bool is_timed = budget.inputs == 0;
  const double whole = is_timed ? budget.seconds : static_cast<double>(budget.inputs);
  const double spent = is_timed ? state.seconds : static_cast<double>(state.inputs);
  const u64 beam_rounds = (whole < (is_timed ? 0.25 : 0x1p28) ? 12 : 24) * (arguments + 1) / 2;
  const u64 planned = beam_rounds * (whole < (is_timed ? 2 : 0x1p33) ? 1 : 3);
  // Windows that are tried whole leave some of a count unused, which is not worth more rounds.
  const bool is_long = is_timed || whole > largest_round * static_cast<double>(planned);
  if (spent >= whole || (state.turn >= planned && !is_long)) return {};

  const u64 rounds_left = planned - std::min(state.turn, planned - 1);
  double size = (whole - spent) / static_cast<double>(rounds_left);
  bool counts = true;
  if (is_timed) {
    const auto last = static_cast<double>(state.last_inputs);
    const double fitting =
        state.rounds == 0 ? infinity() : std::min(size, longest_round) * last / state.last_seconds;
    const double most = std::max(first_timed_round, timed_growth * last);
    size = std::clamp(fitting, least_round, most);
    counts = state.rounds >= most_growing_rounds || fitting <= most || state.turn % beam_rounds > 0;
  }
  if (size < least_round) return {};
  return {.inputs = static_cast<u64>(std::min(size, largest_round)),
          .opens = state.turn % beam_rounds == 0,
          .closes = rounds_left <= closing_rounds &&
                    (whole - spent) * static_cast<double>(planned) <= whole * (closing_rounds + 1),
          .counts = counts,
          .progress = spent / whole};
}

}  // namespace ulplab::math
