#include "experiments/judge/accumulation.hpp"

#include <fmt/ranges.h>

#include "lab/names.hpp"

namespace ulplab::judge {

Json Accumulation::json() const {
  return {{"kind", is_fast() ? "fast" : "promoted"}, {"gpus", recipe->gpus}, {"elements", elements}};
}

Json Accumulation::cause() const {
  return {{"kind", "accumulator"},
          {"step", nullptr},
          {"text",
           fmt::format("as with {}the tensor cores of the {}, which keep 13 bits of {}",
                       is_fast() ? "fast accumulation in " : "", fmt::join(recipe->gpus, " or the "),
                       is_fast() ? "the whole sum" : fmt::format("each sum of {} terms", recipe->promotion))},
          {"explained", explained},
          {"elements", elements},
          {"format", name_of(recipe->format.value_or(e4m3))}};
}

std::optional<Accumulation> accumulation_of(const Problem& problem, const Subject& subject,
                                            Replays& replays) {
  // Moving to f32 changes about one bf16 result in thirty, so it takes a thousand to show.
  constexpr u64 most_elements = 1024;
  constexpr double most_work = 0x1p22;
  constexpr u64 least_mended = 8;
  constexpr double least_gain = 4;
  const std::vector<Recipe>& recipes = replays.recipes;
  if (std::ranges::all_of(recipes,
                          [](const Recipe& recipe) { return recipe.promotion == graph::endless_run; }))
    return std::nullopt;
  std::vector<size_t> chosen{0};
  for (size_t k = 1; k < recipes.size(); ++k) {
    if (recipes[k].unit && recipes[k].unit->result_bits < f32.fraction_bits) chosen.push_back(k);
  }
  const auto affordable = static_cast<u64>(most_work / problem.recipe_cost({subject.output, {0, 1}}));
  if (affordable < least_mended) return std::nullopt;
  const Window window = graph::Boxes(problem.shapes[subject.output], std::min(most_elements, affordable))[0];
  replays.prepare(chosen, {&window, 1});
  std::vector<double> distances(chosen.size());
  std::vector<u64> mended(chosen.size());
  for (u64 i = 0; i < window.count; ++i) {
    const auto distance = [&](size_t recipe) {
      return magnitude(subject.got[window.first + i] - replays.results(recipe, window).values[i]);
    };
    for (size_t k = 0; k < chosen.size() && is_finite(distance(0)); ++k) {
      distances[k] += distance(chosen[k]);
      mended[k] += static_cast<u64>(distance(chosen[k]) < distance(0));
    }
  }
  const auto best = static_cast<size_t>(std::ranges::min_element(distances) - distances.begin());
  const auto is_near = [&](double distance) { return distance <= least_gain * distances[best]; };
  if (mended[best] < least_mended || std::ranges::count_if(distances, is_near) > 1) return std::nullopt;
  return Accumulation{&recipes[chosen[best]], 1 - (distances[best] / distances[0]), window.count};
}

}  // namespace ulplab::judge
