#include "experiments/judge/true_results.hpp"

#include "experiments/measure/audit.hpp"
#include "lab/memory.hpp"
#include "lab/random.hpp"

namespace ulplab::judge {
namespace {

// In operations on intervals: a few minutes on one core.
constexpr u64 decision_budget = u64{1} << 27;

constexpr size_t audited_lanes = 8;
constexpr size_t audited_per_lane = 16;

Array room_for(const Placement& placement) {
  // Beside the screen, an output's errors and a replay of a long lane.
  require_memory(placement.size() * (sizeof(Known) + 40), "the truth of " + shape_text(placement.shape));
  return {f64, placement.size() * sizeof(Known) / sizeof(double)};
}

}  // namespace

DoubleDouble precise_truth(const Decider& decider, size_t j, double guess, u64& cost) {
  return ulplab::precise_truth(
      [&](double got) { return decider(j, got, f64, reference::Depth::rounding, cost); }, guess);
}

TrueResults::TrueResults(Problem& problem, Format format, const Settings& settings)
    : problem_(&problem),
      format_(format),
      settings_(&settings),
      storage_(room_for(problem.placement)),
      known_(storage_.values<Known>().data(), problem.placement.size()) {
  settings.progress("the truth", 0);
  if (problem.on_gpu) storage_.claim_memory();
  problem.screen(format, known_);
  audit();
  complete();
}

const Decider& TrueResults::kept_decider(size_t lane) {
  if (!kept_.contains(lane)) kept_[lane] = problem_->decider(lane);
  return kept_[lane];
}

std::optional<reference::Decision> TrueResults::decide(u64 position, double got, reference::Depth depth) {
  u64 cost = 0;
  return kept_decider(position / placement().width)(position % placement().width, got, format_, depth, cost);
}

// The lanes go in waves that double, and the work is added up between them.
void TrueResults::decide_each(std::span<const u64> positions, const Visit& visit) {
  const u64 width = placement().width;
  u64 spent = 0;
  size_t next = 0;
  for (size_t wave = 1; next < positions.size() && spent < decision_budget;
       wave = std::min<size_t>(2 * wave, 1 << 14)) {
    settings_->progress("deciding with MPFR",
                        static_cast<double>(next) / static_cast<double>(positions.size()));
    std::vector<size_t> starts{next};
    while (starts.size() <= wave && next < positions.size()) {
      next = std::lower_bound(&positions[next], positions.data() + positions.size(),
                              ((positions[next] / width) + 1) * width) -
             positions.data();
      starts.push_back(next);
    }
    std::vector<u64> costs(starts.size() - 1);
    const u64 share = (decision_budget - spent) / costs.size();
    parallel_for(costs.size(), 1 + (costs.size() / 256), [&](size_t group) {
      const size_t lane = positions[starts[group]] / width;
      const Decider decider = wave == 1 ? kept_decider(lane) : problem_->decider(lane);
      u64 cost = 0;
      for (size_t k = starts[group]; k < starts[group + 1] && cost <= share; ++k)
        visit(k, decider, positions[k] % width, cost);
      costs[group] = cost;
    });
    spent += std::reduce(costs.begin(), costs.end());
  }
}

void TrueResults::complete() {
  std::vector<std::vector<u64>> parts((known_.size() / chunk_size) + 1);
  parallel_chunks(known_.size(), [&](size_t begin, size_t end) {
    for (size_t position = begin; position < end; ++position) {
      Known& known = known_[position];
      // Where the error model says nothing, the replays alone set the mark.
      if (is_nan(known.typical)) known.typical = 0;
      if (is_nan(known.bound) || !known.truth.known()) known.bound = infinity();
      if (is_vague(known.truth)) parts[begin / chunk_size].push_back(position);
    }
  });
  std::vector<u64> vague;
  for (const auto& part : parts) vague.insert(vague.end(), part.begin(), part.end());
  decide_each(vague, [&](size_t k, const Decider& decider, size_t j, u64& cost) {
    DoubleDouble& value = known_[vague[k]].truth;
    const DoubleDouble precise = precise_truth(decider, j, value.high, cost);
    if (precise.radius < value.radius) value = precise;
  });
}

void TrueResults::audit() {
  const u64 lanes = placement().lanes();
  const u64 width = placement().width;
  u64 cost = 0;
  const u64 count = width == 1 ? audited_lanes * audited_per_lane : audited_lanes;
  for (u64 draw = 0; draw < std::min(count, lanes) && cost < decision_budget / 256; ++draw) {
    const u64 lane = lanes <= count ? draw : random_bits(settings_->seed, draw) % lanes;
    for (u64 k = 0; k < std::min<u64>(audited_per_lane, width); ++k) {
      const u64 j = width <= audited_per_lane ? k : random_bits(settings_->seed + lane, k) % width;
      const DoubleDouble claim = known_[(lane * width) + j].truth;
      const DoubleDouble precise = precise_truth(kept_decider(lane), j, claim.high, cost);
      audited_ += static_cast<u64>(audit_estimate(claim, precise, placement().index_of((lane * width) + j)));
    }
  }
}

}  // namespace ulplab::judge
