#include "experiments/judge/accumulation.hpp"

#include <fmt/ranges.h>

#include "experiments/measure/tolerance.hpp"
#include "lab/names.hpp"

namespace ulplab::judge {
namespace {

constexpr double most_work = 0x1p22;

// The plain sum, and then each in an FP8 unit.
std::vector<size_t> ways_among(const std::vector<Recipe>& recipes) {
  std::vector<size_t> chosen{0};
  for (size_t k = 1; k < recipes.size(); ++k) {
    if (const auto& unit = recipes[k].unit; unit && unit->result_bits < f32.fraction_bits)
      chosen.push_back(k);
  }
  return chosen;
}

u64 affordable_elements(const Problem& problem, const Subject& subject) {
  return static_cast<u64>(most_work / problem.recipe_cost({subject.output, {0, 1}}));
}

}  // namespace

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
  constexpr u64 least_mended = 8;
  constexpr double least_gain = 4;
  const std::vector<Recipe>& recipes = replays.recipes;
  if (std::ranges::all_of(recipes,
                          [](const Recipe& recipe) { return recipe.promotion == graph::endless_run; }))
    return std::nullopt;
  const std::vector<size_t> chosen = ways_among(recipes);
  const u64 affordable = affordable_elements(problem, subject);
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

bool needs_replay(const Standing& standing, Format format) {
  constexpr double coarse = 1.0 / 8;  // Of a result. Random signs come to that only past k = 16,384.
  const double to_limit = standing.factor() / honest_margin;
  const double typical = standing.typical_size();
  return std::ranges::any_of(standing.elements.envelopes[allowed_errors].points(), [&](const auto& point) {
    return to_limit * (point.error - graph::half_ulp(format, point.size)) >
           coarse * larger(point.size, typical);
  });
}

bool is_near_a_replay(const Problem& problem, const Subject& subject, const Standing& standing,
                      Replays& replays) {
  constexpr double near =
      1.0 / 64;  // Another order changes this much of a result, and an eighth of its loss (calibrated).
  constexpr u64 most_elements = 256;
  if (replays.recipes.empty()) return false;
  const std::vector<size_t> chosen = ways_among(replays.recipes);
  const graph::Boxes boxes(problem.shapes[subject.output],
                           std::clamp<u64>(affordable_elements(problem, subject), 1, most_elements));
  const Peak worst = standing.elements.limit.share;
  std::vector windows{boxes[0]};
  if (!worst.empty() && !windows[0].holds(worst.index)) windows.push_back(boxes.holding(worst.index));
  replays.prepare(chosen, windows);
  const double typical = standing.typical_size();
  return std::ranges::any_of(chosen, [&](size_t recipe) {
    return std::ranges::all_of(windows, [&](Window window) {
      u64 index = window.first;
      return std::ranges::all_of(replays.results(recipe, window).values, [&](double value) {
        const double loss = magnitude(value - replays.results(0, window).values[index - window.first]);
        const double got = subject.got[index++];
        const double size = magnitude(value);
        return !is_finite(value) || magnitude(got - value) <= (near * larger(size, typical)) + (loss / 8) +
                                                                  ulp(subject.got.format(), size);
      });
    });
  });
}

}  // namespace ulplab::judge
