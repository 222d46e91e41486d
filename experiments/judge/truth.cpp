#include "experiments/judge/truth.hpp"

#include <numeric>

#include "experiments/measure/audit.hpp"
#include "experiments/measure/measure.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {
namespace {

// In multiply-adds of double-double: a second or two on one core.
constexpr double refining_budget = 0x1p29;

// Once some element is known to be misrounded, the rest that are open can change only a count. They get this
// share of the budgets, and are otherwise `undecided`.
constexpr double counting_effort = 0x1p-3;

// Calls visit(decider, k) for as many of `count` elements as the budget allows, in waves that double. It
// stops after a wave in which most were in vain, as where the truth is exactly 0. No result depends on the
// threads.
void decide_each(const Problem& problem, size_t output, size_t count, double& budget,
                 const std::function<bool(const Decider&, size_t k)>& visit) {
  const double cost = problem.decision_cost(output);
  for (size_t first = 0, wave = 64; first < count && budget >= cost; first += wave, wave *= 2) {
    wave = std::min({wave, count - first, static_cast<size_t>(budget / larger(cost, 1.0))});
    if (wave == 0) return;
    budget -= cost * static_cast<double>(wave);
    std::atomic<size_t> failures = 0;
    const auto piece = [&](size_t begin, size_t end) {
      const Decider decider = problem.decider(output);
      for (size_t k = begin; k < end; ++k) failures += static_cast<size_t>(!visit(decider, first + k));
    };
    parallel_chunks(wave, piece, 1 + (wave / 32));
    if (2 * failures > wave) return;
  }
}

void complete(const Problem& problem, const Subject& subject, const std::vector<u64>& vague, Truth& truth) {
  double budget = decision_budget / 2;  // Each takes two decisions.
  std::atomic<size_t> completed = 0;
  if (problem.decision_cost(subject.output) * static_cast<double>(vague.size()) <= budget) {
    std::vector<DoubleDouble> precise(vague.size());
    std::ranges::transform(vague, precise.begin(), [&](u64 index) { return truth[index]; });
    decide_each(problem, subject.output, vague.size(), budget, [&](const Decider& decider, size_t k) {
      const DoubleDouble x = precise[k];
      const DoubleDouble found = precise_truth(
          [&](double got) { return decider(vague[k], got, f64, reference::Depth::rounding); }, x.high);
      if (found.radius < x.radius) precise[k] = found;
      completed += static_cast<size_t>(found.known());
      return found.known();
    });
    truth.improve(vague, precise);
  }
  if (completed < vague.size()) truth.take_as_estimate();
}

// Its error is surely below those of an earlier part's witnesses, so MPFR need not write it out.
bool is_outdone(DoubleDouble truth, double got, Format format, const Measured& before) {
  return before.worst && before.farthest &&
         screened(format, {false}, got, truth, [&](const Outcome& outcome) {
           return !outcome.special_mismatch && outcome.ulp < before.worst->outcome.ulp &&
                  outcome.absolute < before.farthest->outcome.absolute;
         });
}

// Where the budget cannot settle them all, it goes to the few whose errors in ULP may be largest.
std::vector<size_t> worth_deciding(const Truth& truth, const Array& got, std::span<const u64> open,
                                   double affordable) {
  constexpr size_t few = 64;
  std::vector<size_t> places(open.size());
  std::iota(places.begin(), places.end(), 0);
  if (truth.effort == 1 || static_cast<double>(open.size()) <= affordable || open.size() <= few ||
      affordable < 1)
    return places;
  std::vector<double> ceilings(open.size());
  std::ranges::transform(open, ceilings.begin(),
                         [&](u64 index) { return ceiling_of(got.format(), got[index], truth[index]).ulp; });
  std::ranges::partial_sort(places, places.begin() + few, {},
                            [&](size_t k) { return std::pair(-ceilings[k], k); });
  places.resize(few);
  return places;
}

}  // namespace

std::vector<Truth> truths_of(Problem& problem, const Part& part, std::span<const Subject* const> subjects) {
  std::vector<Truth> truths;
  std::vector<Survey> surveys;
  const auto enclose = [&](Fineness fineness) {
    truths.clear();
    surveys.clear();
    for (Placed<DoubleDouble>& values : problem.enclose(part, fineness)) {
      const auto [output, window] = part[truths.size()];
      const Subject& subject = *subjects[output];
      Truth& truth = truths.emplace_back(window, std::move(values), subject);
      const bool opaque = !problem.steps(output).opaque.empty();
      const Survey& survey = surveys.emplace_back(opaque ? Survey{.misrounded = true} : truth.survey());
      if (survey.misrounded && !survey.vague && !subject.exactly)
        truth.effort =
            counting_effort * static_cast<double>(window.count) / static_cast<double>(subject.got.size());
    }
  };
  const auto format_of = [&](Piece piece) { return subjects[piece.output]->got.format(); };
  const Piece finest = std::ranges::max(part, {}, [&](Piece piece) { return format_of(piece).precision(); });
  const Fineness first = problem.fineness(part, format_of(finest));
  enclose(first);
  if (first == Fineness::quick) {
    double singly = 0;
    double affordable = 0;
    for (size_t k = 0; k < part.size(); ++k) {
      if (surveys[k].open.empty()) continue;
      singly += static_cast<double>(surveys[k].open.size()) * problem.refining_work(part[k].output);
      affordable = larger(affordable, truths[k].effort * refining_budget);
    }
    if (problem.fine_work(part) < smaller(singly, affordable)) {
      enclose(Fineness::fine);
    } else if (singly < affordable) {
      for (size_t k = 0; k < part.size(); ++k)
        truths[k].improve(surveys[k].open, problem.refined(part[k].output, surveys[k].open));
    }
  }
  for (size_t k = 0; k < part.size(); ++k) {
    const Subject& subject = *subjects[part[k].output];
    std::vector<u64>& vague = surveys[k].open;
    if (!surveys[k].vague) vague.clear();
    std::erase_if(
        vague, [&](u64 index) { return !surveys[k].rule.is_vague(subject.got.format(), truths[k][index]); });
    if (!problem.steps(subject.output).opaque.empty()) {
      truths[k].take_as_estimate();
    } else if (!vague.empty()) {
      complete(problem, subject, vague, truths[k]);
    }
  }
  return truths;
}

Measured measure_part(const Problem& problem, const Subject& subject, Truth& truth, const Settings& settings,
                      const std::optional<Measured>& before, double& budget) {
  const Array& got = subject.got;
  const Format format = got.format();
  const Decider decider = problem.decider(subject.output);
  const double cost = problem.decision_cost(subject.output);
  // Witnesses have a budget of their own, and come from the screen once that is spent.
  double witnesses = larger(decision_budget / 16, smaller(2 * cost, decision_budget));
  const auto decide = [&](u64 index, double value, Format in, reference::Depth depth) {
    if (depth == reference::Depth::figures && before && is_outdone(truth[index], value, in, *before))
      return std::optional<reference::Decision>();
    return truth.estimated || (witnesses -= cost) < 0 ? std::nullopt : decider(index, value, in, depth);
  };
  const auto decide_late = [&](std::span<const u64> indices) {
    std::vector<std::optional<Outcome>> decided(indices.size());
    double allowed = smaller(budget, truth.effort * decision_budget);
    budget -= allowed;
    const std::vector<size_t> places =
        worth_deciding(truth, got, truth.estimated ? indices.first(0) : indices, allowed / cost);
    decide_each(problem, subject.output, places.size(), allowed, [&](const Decider& own, size_t turn) {
      const size_t k = places[turn];
      if (const auto decision = own(indices[k], got[indices[k]], format, reference::Depth::rounding))
        decided[k] = decision->outcome;
      return decided[k].has_value();
    });
    budget += allowed;
    return decided;
  };
  // The truth was audited step by step.
  const Results results{
      .format = format,
      .count = truth.window.count,
      .first = truth.window.first,
      .got = [&](u64 index) { return got[index]; },
      .decide = decide,
      .estimate = [&](u64 index) { return truth[index]; },
      .reaching = [&](Measure measure,
                      double bar) { return truth.reaching({{problem.signed_zeros}, measure, bar}); },
      .decide_late = decide_late,
      .signed_zeros = problem.signed_zeros,
      .median = truth.window.count == got.size()};
  if (Resident* const resident = truth.resident()) {
    const auto errors = Placed<double>::for_host(results.median ? results.count : 0);
    if (auto tallied = resident->tally(demands_of(results, settings), truth.most_held(), errors.values())) {
      std::ranges::sort(tallied->open);
      truth.hold(tallied->open);
      return conclude(results, std::move(*tallied), errors.values());
    }
    truth.move_to_host();
  }
  return measure(results, settings, [&](u64 /*begin*/, u64 /*end*/, const auto& loop) {
    vectorized([&] {
      loop(format, [&](u64 index) { return std::pair(got[index], truth[index]); }, leave_open, see_nothing);
    });
  });
}

}  // namespace ulplab::judge
