#include "experiments/judge/verdict.hpp"

#include "experiments/measure/clusters.hpp"

namespace ulplab::judge {
namespace {

// A lane outside the sample is held to the model's mark first, and replayed only if it fails that.
constexpr int replay_waves = 16;

double share_of(double error, double limit) { return error > 0 ? error / limit : 0; }

struct Standing {
  Peak honest;  // Shares of each limit.
  Peak proven;
  u64 beyond = 0;
  u64 open = 0;
  Suspects suspects{cluster_suspects, false};
  Envelope errors;

  void merge(const Standing& other) {
    honest.merge(other.honest);
    proven.merge(other.proven);
    beyond += other.beyond;
    open += other.open;
    suspects.merge(other.suspects);
    errors.merge(other.errors);
  }
};

class Limits {
 public:
  Limits(const Standard& standard, const Array& got)
      : standard_(&standard),
        got_(&got),
        reached_(standard.truth.placement().lanes()),
        lane_shares_(reached_.size()) {
    admit(standard.sample);
  }

  // The replays must outlive it.
  void admit(const Replays& replays) {
    for (size_t k = 0; k < replays.lanes().size(); ++k)
      reached_[replays.lanes()[k]] = replays.reached().data() + (k * width());
  }

  [[nodiscard]] double allowed(u64 position) const {
    const double* const reached = reached_[position / width()];
    return allowed_error(standard_->truth[position], format(),
                         reached == nullptr ? 0 : reached[position % width()]);
  }

  Standing apply() {
    std::ranges::fill(lane_shares_, 0);
    return parallel_merge(got_->size(), Standing{.errors = Envelope(standard_->tolerances.given)},
                          [&](Standing& own, size_t begin, size_t end) {
                            for (size_t position = begin; position < end; ++position) apply(position, own);
                          });
  }

  [[nodiscard]] bool fails_in(const Replays& replays) const {
    return std::ranges::any_of(replays.lanes(), [&](u64 lane) { return lane_shares_[lane] > 1; });
  }

  // Those that fail and have no replays yet, in ascending order.
  [[nodiscard]] std::vector<u64> worst_lanes(size_t most) const {
    Suspects worst(most, true);
    for (u64 lane = 0; lane < lane_shares_.size(); ++lane) {
      if (lane_shares_[lane] > 1 && reached_[lane] == nullptr) worst.add(lane_shares_[lane], lane);
    }
    std::vector<u64> lanes;
    for (const Suspects::Entry& entry : worst.ranked()) lanes.push_back(entry.index);
    std::ranges::sort(lanes);
    return lanes;
  }

 private:
  [[nodiscard]] u64 width() const { return standard_->truth.placement().width; }
  [[nodiscard]] Format format() const { return standard_->truth.format(); }

  void apply(u64 position, Standing& own) {
    const Known& known = standard_->truth[position];
    if (!known.truth.known()) {
      ++own.open;
      return;
    }
    const u64 index = standard_->truth.placement().index_of(position);
    const double error = error_from(known, format(), (*got_)[index]);
    own.errors.add(magnitude(known.truth.high), error);
    double share = infinity();
    if (is_finite(error)) {
      const double doubt = standard_->truth.is_vague(known.truth) ? known.truth.radius : 0;
      const double limit = allowed(position);
      share = share_of(error - doubt, limit);
      own.honest.merge({share, index});
      own.proven.merge({share_of(error - doubt, proven_error(known, format())), index});
      own.open += static_cast<u64>(doubt > 0 && error + doubt > limit);
    }
    if (share <= 1) return;
    ++own.beyond;
    own.suspects.add(share, index);
    const std::atomic_ref lane_share(lane_shares_[position / width()]);
    for (double seen = lane_share; seen < share && !lane_share.compare_exchange_weak(seen, share);) {
    }
  }

  const Standard* standard_;
  const Array* got_;
  std::vector<const double*> reached_;  // By lane.
  std::vector<double> lane_shares_;     // The largest, where it is above 1.
};

BoundCheck mark_check(const char* source, Peak peak, const TrueResults& truth, const Array& got,
                      const std::function<double(u64)>& limit_at) {
  BoundCheck check{.measure = Measure::share, .limit = 1, .source = source};
  if (peak.empty()) return check;
  const u64 position = truth.placement().position_of(peak.index);
  check.observed = peak.value;
  check.details = {{"index", peak.index},
                   {"error", figure(error_from(truth[position], truth.format(), got[peak.index]))},
                   {"allowed", figure(limit_at(position))}};
  return check;
}

}  // namespace

Assessed assess_output(Standard& standard, const Array& got, Row& row) {
  Problem& problem = *standard.problem;
  const TrueResults& truth = standard.truth;
  Limits limits(standard, got);
  Standing standing = limits.apply();
  const bool seen_in_sample = limits.fails_in(standard.sample);
  std::vector<Replays> waves;
  waves.reserve(replay_waves);
  for (bool settled = false; standing.beyond > 0 && !settled && waves.size() < replay_waves;) {
    std::vector<u64> lanes =
        limits.worst_lanes(1 + (Replays::most_lanes(problem) / (seen_in_sample ? 16 : 1)));
    if (lanes.empty()) break;
    limits.admit(waves.emplace_back(problem, truth, standard.recipes, std::move(lanes)));
    standing = limits.apply();
    settled = seen_in_sample || limits.fails_in(waves.back());
  }

  std::vector checks{mark_check("honest implementations, with the margin", standing.honest, truth, got,
                                [&](u64 position) { return limits.allowed(position); }),
                     mark_check("the proven bound", standing.proven, truth, got,
                                [&](u64 position) { return proven_error(truth[position], truth.format()); })};
  if (std::optional<BoundCheck> further = problem.further_check(got)) checks.push_back(std::move(*further));
  const bool mismatched = row.special_mismatches > 0;
  for (BoundCheck& check : checks) check.settle(mismatched, standing.open > 0);
  const Verdict verdict = std::ranges::max(checks, {}, &BoundCheck::verdict).verdict;
  const char* diagnosis = verdict == Verdict::undecided ? "undecided" : "explained";
  if (verdict == Verdict::fail) diagnosis = checks[1].verdict == Verdict::fail ? "impossible" : "poor";
  row.details.update({{"diagnosis", diagnosis},
                      {"honest_share", figure(checks[0].observed)},
                      {"proven_share", figure(checks[1].observed)},
                      {"beyond", standing.beyond},
                      {"clusters", clusters_json(standing.suspects, problem.placement.shape)}});
  row.details["tolerance"].update(standard.tolerances.of_output(standing.errors));
  if (row.bounds.empty()) row.bounds = std::move(checks);

  Assessed assessed{verdict != Verdict::fail, seen_in_sample};
  if (!assessed.explained && !waves.empty()) assessed.worst_lanes = std::move(waves.back());
  return assessed;
}

}  // namespace ulplab::judge
