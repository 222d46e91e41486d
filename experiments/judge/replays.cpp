#include "experiments/judge/replays.hpp"

#include "kernels/graph/trial.hpp"
#include "lab/parallel.hpp"

namespace ulplab::judge {
namespace {

// In multiply-adds of one recipe, for all outputs: a hundredth of a second, and a second (calibrated).
constexpr double quick_recipe = 0x1p22;
constexpr double slow_recipe = 0x1p28;

}  // namespace

Replays::Replays(const Problem& problem, const Subject& subject, const Sampling& sampling,
                 const Model& demanded, bool passes)
    : problem_(&problem), subject_(&subject), sampling_(&sampling) {
  if (sampling.cost <= (passes ? quick_recipe : slow_recipe) / static_cast<double>(problem.shapes.size()))
    recipes = problem.recipes(subject.output, subject.got.format(), demanded);
}

graph::Followed Replays::follow(const Recipe& recipe, Window window) const {
  const Extents& shape = problem_->shapes[subject_->output];
  const u64 width = width_of(shape);
  const u64 written = count_of(shape) - (recipe.unwritten_rows * width);
  const Grid first = recipe.result.value_or(Grid{});
  const Grid last{subject_->got.format(), false, recipe.flushes};
  graph::Followed followed = problem_->follow(recipe, {subject_->output, window});
  for (u64 index = window.first; double& value : followed.values) {
    value = index < written && (index % width) + recipe.unwritten < width ? last(first(value)) : 0;
    ++index;
  }
  return followed;
}

// A quick recipe is too short to share among threads, and needs little memory, so each takes one thread.
void Replays::prepare(std::span<const size_t> chosen, std::span<const Window> windows) {
  std::vector<std::tuple<size_t, u64, u64>> missing;
  for (const size_t recipe : chosen) {
    for (const Window window : windows) {
      if (kept_.try_emplace({recipe, window.first, window.count}).second)
        missing.emplace_back(recipe, window.first, window.count);
    }
  }
  const size_t batch = sampling_->cost > quick_recipe
                           ? missing.size() + 1
                           : 1 + static_cast<size_t>(0x1p14 / (sampling_->cost + 1));
  parallel_for(missing.size(), batch, [&](size_t k) {
    const auto [recipe, first, count] = missing[k];
    kept_.at(missing[k]) = follow(recipes[recipe], {first, count});
  });
}

bool Replays::has_bits_of(const graph::Followed& followed, Window window) const {
  u64 index = window.first;
  return !followed.overflowed && std::ranges::all_of(followed.values, [&](double value) {
    return same_value(value, subject_->got[index++]);
  });
}

bool Replays::affords(size_t count) const {
  const Piece all{subject_->output, {0, count_of(problem_->shapes[subject_->output])}};
  const Written* const written = problem_->written();
  const double whole = written == nullptr
                           ? problem_->recipe_cost(all)
                           : trial_work(*written->sources->graph, {written->outputs[all.output], all.window});
  return sampling_->cost * static_cast<double>(count * sampling_->windows.size()) <=
         larger(16 * quick_recipe, 200 * whole);
}

std::vector<size_t> Replays::probe(std::vector<size_t> chosen, u64 index) {
  const Window window = graph::Boxes(problem_->shapes[subject_->output], 256).holding(index);
  const double share = problem_->recipe_cost({subject_->output, window}) / (sampling_->cost + 1);
  if (!affords(static_cast<size_t>(smaller(share, 1.0) * static_cast<double>(chosen.size())))) return {};
  // Most of them differ within a few elements.
  for (const Window own : {graph::Boxes(problem_->shapes[subject_->output], 16).holding(index), window}) {
    prepare(chosen, {&own, 1});
    std::erase_if(chosen, [&](size_t recipe) { return !has_bits_of({results(recipe, own).values}, own); });
  }
  return chosen;
}

const Recipe* Replays::exact_match() {
  const graph::Boxes& boxes = sampling_->boxes;
  if (sampling_->cost * static_cast<double>(boxes.count()) > 16 * slow_recipe) return nullptr;
  for (size_t index = 0; index < recipes.size(); ++index) {
    if (!recipes[index].conforming) continue;
    prepare({&index, 1}, {sampling_->windows.data(), 1});
    bool same = has_bits_of(results(index, boxes[0]), boxes[0]);
    for (u64 box = 1; same && box < boxes.count(); ++box)
      same = has_bits_of(follow(recipes[index], boxes[box]), boxes[box]);
    if (same) return &recipes[index];
  }
  return nullptr;
}

// Nothing for a planted bug that is within a step of the same order without it, since no test need catch
// that.
std::optional<Showing> Replays::showing_of(size_t recipe, const Standing& standing,
                                           std::optional<Tolerance> given) const {
  const Format format = subject_->got.format();
  const bool planted = recipes[recipe].planted;
  Showing showing{Envelope(given)};
  bool differs = false;
  for (const auto& [window, knowns] : standing.sampled) {
    const graph::Followed& followed = results(recipe, window);
    const std::vector<double>& base = results(0, window).values;
    for (size_t k = 0; k < knowns.size(); ++k) {
      const Known& known = knowns[k];
      const double value = followed.values[k];
      const double error = known.error_of(format, value);
      if (!known.truth.known()) continue;
      if (!planted && !(error - known.truth.radius <= known.proven(format, value) && is_finite(error))) {
        if (followed.overflowed || !problem_->bounds_recipes || !is_finite(error) ||
            !is_finite(known.truth.high))
          continue;
        throw MachineError(
            "with {}, element {} is off by {}, and beyond its proven bound of {}, so no verdict is given",
            recipes[recipe].name, window.first + k, error, known.proven(format, value));
      }
      differs |= absolute_error(format, value, base[k]) > ulp(format, base[k]);
      showing.add(format, known, error);
      showing.share = larger(showing.share, error / known.allowed(format, value));
    }
  }
  return !planted || (differs && showing.max_ulp > 1) ? std::optional(showing) : std::nullopt;
}

Json Replays::study(const Standing& standing, std::optional<Tolerance> given, bool passes) {
  const ElementTally& elements = standing.elements;
  ToleranceStudy tolerances{subject_->got.format(),
                            given,
                            {{"the correctly rounded result", elements.envelopes[rounded_errors]}},
                            elements.envelopes[allowed_errors]};
  if (elements.zeros_ulp > 1) tolerances.planted.push_back({"all zeros", elements.envelopes[zero_errors]});
  Json details{{"replayed", 0}, {"honest", Json::array()}, {"planted", Json::array()}};
  std::vector<size_t> chosen;
  for (size_t index = 0; index < recipes.size(); ++index) {
    const Recipe& recipe = recipes[index];
    if (recipe.planted || (recipe.conforming && recipe.usual && (standing.model.eager || !recipe.eager)))
      chosen.push_back(index);
  }
  if (sampling_->cost > quick_recipe && !affords(chosen.size())) chosen.clear();
  prepare(chosen, sampling_->windows);
  std::vector<std::optional<Showing>> showings(chosen.size());
  parallel_for(chosen.size(), 1 + (4096 / sampling_->windows[0].count),
               [&](size_t k) { showings[k] = showing_of(chosen[k], standing, given); });
  for (size_t k = 0; k < chosen.size(); ++k) {
    const Recipe& recipe = recipes[chosen[k]];
    const std::optional<Showing>& showing = showings[k];
    if (!showing) continue;
    (recipe.planted ? tolerances.planted : tolerances.honest).push_back({recipe.name, showing->errors});
    details[recipe.planted ? "planted" : "honest"].push_back({{"name", recipe.name},
                                                              {"max_ulp", figure(showing->max_ulp)},
                                                              {"max_abs", figure(showing->max_abs)},
                                                              {"share", figure(showing->share)}});
  }
  for (const Sampled& sample : standing.sampled)
    details["replayed"] = details["replayed"].get<u64>() + (chosen.empty() ? 0 : sample.window.count);
  // What passes conforms, so the advice must admit it too.
  if (passes) tolerances.allowed.merge(elements.envelopes[own_errors]);
  details["tolerance"] = tolerances.json(elements.envelopes[own_errors]);
  return details;
}

}  // namespace ulplab::judge
