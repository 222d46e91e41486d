#include "experiments/judge/replays.hpp"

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

const graph::Followed& Replays::results(size_t recipe, Window window) {
  const std::tuple key(recipe, window.first, window.count);
  const auto found = kept_.find(key);
  return found != kept_.end() ? found->second : kept_[key] = follow(recipes[recipe], window);
}

// A quick recipe is too short to share among threads, and needs little memory, so each takes one thread.
void Replays::follow_together(std::span<const size_t> chosen) {
  if (sampling_->cost > quick_recipe) return;
  const std::vector<Window>& windows = sampling_->windows;
  std::vector<graph::Followed> found(chosen.size() * windows.size());
  const auto task = [&](size_t k) {
    return std::pair(chosen[k / windows.size()], windows[k % windows.size()]);
  };
  parallel_for(found.size(), 1 + static_cast<size_t>(0x1p14 / (sampling_->cost + 1)), [&](size_t k) {
    const auto [recipe, window] = task(k);
    found[k] = follow(recipes[recipe], window);
  });
  for (size_t k = 0; k < found.size(); ++k) {
    const auto [recipe, window] = task(k);
    kept_.try_emplace({recipe, window.first, window.count}, std::move(found[k]));
  }
}

bool Replays::has_bits_of(const graph::Followed& followed, Window window) const {
  u64 index = window.first;
  return !followed.overflowed && std::ranges::all_of(followed.values, [&](double value) {
    return same_value(value, subject_->got[index++]);
  });
}

const Recipe* Replays::exact_match() {
  const graph::Boxes& boxes = sampling_->boxes;
  if (sampling_->cost * static_cast<double>(boxes.count()) > 16 * slow_recipe) return nullptr;
  for (size_t index = 0; index < recipes.size(); ++index) {
    bool same = recipes[index].conforming && has_bits_of(results(index, boxes[0]), boxes[0]);
    for (u64 box = 1; same && box < boxes.count(); ++box)
      same = has_bits_of(follow(recipes[index], boxes[box]), boxes[box]);
    if (same) return &recipes[index];
  }
  return nullptr;
}

// Nothing for a planted bug that is within a step of the same order without it, since no test need catch
// that.
std::optional<Showing> Replays::showing_of(size_t recipe, const Standing& standing,
                                           std::optional<Tolerance> given) {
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

Json Replays::study(const Standing& standing, std::optional<Tolerance> given) {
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
    if (recipe.planted || (recipe.conforming && (standing.model.eager || !recipe.eager)))
      chosen.push_back(index);
  }
  follow_together(chosen);
  for (const size_t index : chosen) {
    const Recipe& recipe = recipes[index];
    const std::optional<Showing> showing = showing_of(index, standing, given);
    if (!showing) continue;
    (recipe.planted ? tolerances.planted : tolerances.honest).push_back({recipe.name, showing->errors});
    details[recipe.planted ? "planted" : "honest"].push_back({{"name", recipe.name},
                                                              {"max_ulp", figure(showing->max_ulp)},
                                                              {"max_abs", figure(showing->max_abs)},
                                                              {"share", figure(showing->share)}});
  }
  for (const Sampled& sample : standing.sampled)
    details["replayed"] = details["replayed"].get<u64>() + (recipes.empty() ? 0 : sample.window.count);
  details["tolerance"] = tolerances.json();
  details["tolerance"].update(tolerances.of_output(elements.envelopes[own_errors]));
  return details;
}

}  // namespace ulplab::judge
