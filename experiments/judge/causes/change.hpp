// The changes to a reference that may explain an output. Each family is found by walking the graph.
#pragma once

#include "experiments/judge/causes/outline.hpp"

namespace ulplab::judge {

using Values = std::span<const double>;

struct Change;

// What a change leaves to be fitted: one number, or one for each of some equal runs of the window.
struct Parameter {
  double start;  // At which nothing changes.
  double step;   // Small enough for a derivative.
  std::vector<double> notable;

  // Completes the change's text, and may give it another kind or add to its length.
  std::function<void(Change& change, Values fitted)> settle;
  size_t count = 1;
  std::vector<double> guesses;  // From which a fit may do better.
  bool kinked = false;          // It has no slope at the start, so its direction is that of the first guess.
};

struct Change {
  const char* kind;
  int step;          // The node that it is told by.
  double length;     // Of its description. Among changes that fit alike, the shortest is told first.
  std::string text;  // It follows the lead.
  std::function<void(Variant& variant, Values parameters)> make;
  std::optional<Parameter> parameter;
  graph::Type format;

  bool rough = false;  // It rounds, so other roundings before it keep it from giving the very bits.
  bool truncates = false;
  bool far_fetched = false;  // It must explain nearly all, since some change of its family fits much.
  bool absurd = false;       // No program has the value that was fitted, such as -1.1 elements.
  bool sibling = false;      // Another function, which no rounding of the reference's can imitate.
  bool placed = false;       // It has a place of its own, so it is not tried on the failing part alone.
  bool masks = false;        // A row that it hides whole may hold anything.
  const char* lead = "as if ";
  Json facts = Json::object();          // More fields of the cause.
  const graph::Trial* trial = nullptr;  // Of another reference, in the place of this one.
};

using Changes = std::vector<Change>;

// With nothing to fit.
inline Change fixed(const char* kind, int step, double length, std::string text,
                    std::function<void(Variant&)> make) {
  return {kind, step, length, std::move(text),
          [make = std::move(make)](Variant& variant, Values /*none*/) { make(variant); }};
}

inline bool calls(const Node& node, Real function) {
  return node.kind == Kind::call && node.function == function;
}

template <class Function>
graph::Edit each_value(Function function) {
  return [function](const Site& site) { std::ranges::transform(site.values, site.values.begin(), function); };
}

// numbers.cpp
Changes constants_and_factors(const Outline& outline);
Changes missing_guards(const Outline& outline);
Changes offsets(const Outline& outline);
Changes fixed_values(const Outline& outline);
Changes paddings(const Outline& outline);
Changes factors_by_row(const Outline& outline);

// The nodes that are a number, and enter a step that varies.
std::vector<int> constants_of(const Outline& outline);

// conventions.cpp
Changes siblings(const Outline& outline);
Changes rewrites(const Outline& outline);

// operands.cpp
Changes stray_inputs(const Outline& outline);
Changes other_operands(const Outline& outline);
Changes shifted_integers(const Outline& outline);
Changes postponed_steps(const Outline& outline);
Changes added_operands(const Outline& outline);

// parentheses.cpp
Changes moved_parentheses(const Outline& outline);

// thresholds.cpp. `share` is that of the elements that fail.
Changes clamps(const Outline& outline, double share);
Changes cutoffs(const Outline& outline);

// attention.cpp
Changes masks_and_heads(const Outline& outline);
Changes altered_scores(const Outline& outline);
Changes unscaled_maxima(const Outline& outline);

// precision.cpp
Changes roundings(const Outline& outline, Format output);
Changes rounded_constants(const Outline& outline);

// Overflows and flushing. Without a wrong NaN or infinity, only in the formats of the problem.
Changes range_faults(const Outline& outline, bool has_specials);
Changes underflows(const Outline& outline);
Changes accumulators(const Outline& outline);

// Rounds each step as the grade `eager` has it.
void round_as_written(const Outline& outline, Variant& variant);

// Gives each step the range of its working format.
void limit_range(const Outline& outline, Variant& variant);

// scales.cpp
class Sample;
Changes wrong_scales(const Sample& sample);
Changes misread_scales(const Outline& outline);
Changes swapped_nibbles(const Outline& outline);
Changes overflowing_runs(const Outline& outline);

// indexing.cpp
Changes dropped_terms(const Outline& outline);
Changes miscounted_terms(const Outline& outline);
Changes misplaced_operands(const Outline& outline);
void add_misplacements(const Outline& outline, int index, Changes& changes);
Changes crossed_broadcasts(const Outline& outline);

// `shifts` are distances at which the output's failing elements were found in the truth.
Changes misplaced_results(const Outline& outline, const Extents& shape, std::span<const i64> shifts);

}  // namespace ulplab::judge
