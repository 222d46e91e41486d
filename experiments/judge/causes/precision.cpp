// A step that is rounded, truncated or overflows in a narrower format, and a narrow accumulator.
#include <ranges>

#include "experiments/judge/causes/change.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"

namespace ulplab::judge {
namespace {

// A kernel's own noise moves some values across a tie, and a replay must reach those. So there a value first
// moves by up to an ULP.
double dithered(const Site& site, Format format, double value, u64 index) {
  if (!site.noise || value == 0 || !is_finite(value)) return value;
  return value + (ulp(format, value) * ((2 * random_fraction(*site.noise, site.window.first + index)) - 1));
}

graph::Edit onto(Grid grid) {
  return [=](const Site& site) {
    for (u64 k = 0; double& value : site.values) {
      const double moved = grid(dithered(site, grid.format, value, k++));
      value = is_finite(moved) && is_finite(grid(value)) ? moved : grid(value);
    }
  };
}

Change rounding(const std::vector<Place>& places, Grid grid, double length, const std::string& what) {
  Change change =
      fixed("rounding", places[0].node, length + (grid.truncates ? 0.5 : 0),
            fmt::format("{} were {} {}", what, grid.truncates ? "truncated, toward zero, to" : "rounded to",
                        name_of(grid.format)),
            [=](Variant& variant) {
              for (const Place place : places) variant.edit(place, onto(grid));
            });
  change.format = grid.format;
  change.rough = true;
  change.truncates = grid.truncates;
  return change;
}

// The 16-bit formats that the problem holds, or else those that it might have gone through.
std::vector<Format> narrow_formats(const Outline& outline) {
  std::vector<Format> found;
  for (const Format format : {bf16, f16}) {
    if (std::ranges::count(outline.formats, format) > 0)
      found.insert(found.begin(), format);
    else
      found.push_back(format);
  }
  if (std::ranges::count(outline.formats, f64) > 0) found.insert(found.begin(), f32);
  return found;
}

// Whether the step's values are already the format's, in every kernel.
bool is_held(const Outline& outline, int index, Format format) {
  const Node& node = outline.at(index);
  return node.exact && graph::fits(node.type.value_or(f64), format);
}

void add_together(const Outline& outline, Grid grid, Changes& changes) {
  std::vector<Place> inputs;
  std::vector<Place> factors;
  std::vector<Place> steps;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (!is_held(outline, index, grid.format)) (node.kind == Kind::input ? inputs : steps).push_back({index});
    if (node.kind != Kind::product) continue;
    const std::vector<Place> both{{index, 0}, {index, 1}};
    factors.insert(factors.end(), both.begin(), both.end());
    changes.push_back(rounding(both, grid, grid.format == tf32 ? 1 : 2,
                               "the operands of " + outline.expression(index) + outline.location(index)));
  }
  if (factors.size() > 2)
    changes.push_back(rounding(factors, grid, grid.format == tf32 ? 1 : 2, "the operands of each product"));
  if (grid.format == tf32 || grid.truncates) return;
  if (inputs.size() > 1) changes.push_back(rounding(inputs, grid, 2.5, "the inputs"));
  if (steps.size() + inputs.size() < 2 || steps.empty()) return;
  steps.insert(steps.end(), inputs.begin(), inputs.end());
  changes.push_back(rounding(steps, grid, 3, inputs.empty() ? "each step" : "the inputs and each step"));
}

// A kernel may multiply by a rounded reciprocal, or store its result and scale it afterward, as by an
// incoming gradient. Neither is a step of the reference.
void add_regroupings(const Outline& outline, Format format, Format output, Changes& changes) {
  const auto add = [&](Place place, const std::string& text, const graph::Edit& edit) {
    Change& change = changes.emplace_back(rounding({place}, {format}, 3, ""));
    change.text = text;
    change.make = [=](Variant& variant, Values /*none*/) { variant.edit(place, edit); };
  };
  const graph::Edit round = onto({format});
  const int root = outline.trial().root();
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (node.kind == Kind::divide && outline.varies(node.operands[1].node)) {
      add({index, 1},
          fmt::format("the reciprocal of {} were rounded to {}", outline.name({node.operands[1].node}),
                      name_of(format)),
          [=](const Site& site) {
            const graph::Edit invert = each_value([](double x) { return 1 / x; });
            for (const graph::Edit& edit : {invert, round, invert}) edit(site);
          });
    }
    const u64 run = outline.at(root).size() / node.size();
    if (node.kind != Kind::input || format != output || run < 8 ||
        run * node.size() != outline.at(root).size())
      continue;
    add({root},
        fmt::format("the result were rounded to {} before it is multiplied by {}, and again after",
                    name_of(format), outline.name({index})),
        [=, &outline](const Site& site) {
          const auto scale = [&](bool down) {
            for (u64 k = site.window.first; double& value : site.values) {
              const double factor = outline.trial().value_at(index, k++ / run);
              if (factor != 0) value = down ? value / factor : value * factor;
            }
          };
          scale(true);
          round(site);
          scale(false);
        });
  }
}

void add_foldings(const Outline& outline, Format format, Changes& changes) {
  for (const int index : outline.steps) {
    for (const Folding& folding : outline.foldings(index)) {
      const std::string what = folding.places.size() == 1 ? outline.name(folding.places[0])
                                                          : "the operands of " + outline.name({index});
      changes.push_back(rounding(folding.places, {format}, 2.5,
                                 fmt::format("{}, times {},", what, number_text(folding.factor))));
      changes.back().make = [=, factor = folding.factor](Variant& variant, Values /*none*/) {
        for (const Place place : folding.places) {
          variant.edit(place, each_value([=](double x) { return x * factor; }));
          variant.edit(place, onto({format}));
          variant.edit(place, each_value([=](double x) { return x / factor; }));
        }
      };
    }
  }
}

struct Schedule {
  u64 tile;      // So many neighbours are added exactly,
  u64 lanes;     // and dealt to so many narrow accumulators, which are added exactly at the end.
  bool partial;  // Only each tile's sum is narrow.
  bool narrow_terms = false;
};

graph::Edit accumulated(Format format, Schedule schedule, u64 length, bool products) {
  return [=](const Site& site) {
    const Grid grid{format};
    std::vector<double> lanes;
    for (u64 row = 0; row < site.values.size(); ++row) {
      lanes.assign(schedule.lanes, 0);
      for (u64 first = 0, turn = 0; first < length; first += schedule.tile, ++turn) {
        double sum = 0;
        for (u64 i = first; i < std::min(length, first + schedule.tile); ++i) {
          const double term = site.terms[0](row, i) * (products ? site.terms[1](row, i) : 1);
          sum += schedule.narrow_terms ? grid(term) : term;
        }
        double& lane = lanes[turn % schedule.lanes];
        const double next = schedule.partial ? sum : lane + sum;
        lane = (schedule.partial ? lane : 0) + grid(dithered(site, format, next, (row * length) + first));
      }
      site.values[row] = 0;
      for (const double lane : lanes) site.values[row] += lane;
    }
  };
}

std::string schedule_text(Schedule schedule, Format format) {
  if (schedule.partial)
    return fmt::format("had partial sums of {} terms in {}", schedule.tile, name_of(format));
  const std::string text = "had an accumulator in " + name_of(format);
  if (schedule.lanes > 1) return fmt::format("{}, in each of {} lanes", text, schedule.lanes);
  return schedule.tile > 1 ? fmt::format("{}, rounded after each {} terms", text, schedule.tile) : text;
}

}  // namespace

void round_as_written(const Outline& outline, Variant& variant) {
  for (const int index : outline.steps) {
    const graph::StepErrors errors = errors_of(outline.graph(), outline.at(index), {.eager = true});
    if (errors.narrows && outline.at(index).kind != Kind::stored)
      variant.edit({index}, each_value(Grid{errors.narrow}));
  }
}

void limit_range(const Outline& outline, Variant& variant) {
  for (const int index : outline.steps) {
    if (rounds(outline.at(index).kind) && !outline.at(index).wide)
      variant.edit({index}, each_value(Grid{f32}));
  }
}

Changes roundings(const Outline& outline, Format output) {
  const int root = outline.trial().root();
  Changes changes{rounding({{root}}, {output, true}, 1, "the result")};
  std::vector<Place> written;
  for (const int index : outline.steps) {
    if (errors_of(outline.graph(), outline.at(index), {.eager = true}).narrows) written.push_back({index});
  }
  if (written.size() > 1) {
    const Format format = outline.at(written[0].node).type.value();
    changes.push_back(rounding(written, {format}, 1, "each step that the reference has in that format"));
  }

  if (std::ranges::count(outline.formats, f32) > 0) {
    for (const bool truncates : {false, true}) add_together(outline, {tf32, truncates}, changes);
  }
  for (const Format format : narrow_formats(outline)) {
    for (const bool truncates : {false, true}) {
      add_together(outline, {format, truncates}, changes);
      for (const Place place : outline.places) {
        if (!is_held(outline, outline.source(place), format))
          changes.push_back(
              rounding({place}, {format, truncates}, place.operand < 0 ? 2 : 3, outline.name(place)));
      }
    }
    add_regroupings(outline, format, output, changes);
    add_foldings(outline, format, changes);
  }
  return changes;
}

Changes rounded_constants(const Outline& outline) {
  Changes changes;
  for (const Format format : narrow_formats(outline)) {
    for (const int index : constants_of(outline)) {
      const double value = outline.number(index).value();
      const Place reader = outline.readers(index)[0];
      const auto add = [&](const char* what, double rounded) {
        if (rounded == value || rounded == 0 || magnitude(rounded) == 1 || !is_finite(rounded)) return;
        changes.push_back(fixed("rounding", reader.node, 1,
                                fmt::format("{} {}{} were rounded to {}", what, number_text(value),
                                            outline.location(reader.node), name_of(format)),
                                [=](Variant& variant) {
                                  variant.edit({index}, each_value([=](double /*own*/) { return rounded; }));
                                }));
        changes.back().format = format;
      };
      add("the", Grid{format}(value));
      if (outline.at(reader.node).kind == Kind::divide && reader.operand == 1)
        add("the reciprocal of the", 1 / Grid{format}(1 / value));
    }
  }
  return changes;
}

// Of several steps that would overflow, the first is told.
Changes range_faults(const Outline& outline, bool has_specials) {
  Changes changes;
  for (const Format format : {f16, f32}) {
    if (!has_specials && format != f32 && std::ranges::count(outline.formats, format) == 0) continue;
    const auto exceeds = [most = format.max_finite()](double x) {
      return is_finite(x) && magnitude(x) > most;
    };
    for (const int index : outline.steps | std::views::reverse) {
      const graph::Node& node = outline.at(index);
      const bool is_held = node.kind == Kind::input && node.type && graph::fits(*node.type, format);
      if (is_held || !outline.has_value(index, exceeds)) continue;
      Change& change =
          changes.emplace_back(rounding({{index}}, {format}, 2 * static_cast<double>(changes.size()), ""));
      change.kind = "overflow";
      change.text = fmt::format("{} overflowed in {}{}", outline.name({index}), name_of(format),
                                outline.at(index).scaled && outline.graph().reads_inputs(outline.at(index))
                                    ? ", before it was scaled"
                                    : "");
    }
  }
  for (const int index : outline.steps) {
    const auto subtracts = [&](Place reader) {
      return outline.at(reader.node).kind == Kind::subtract || outline.at(reader.node).kind == Kind::select;
    };
    if (!has_specials || outline.at(index).kind != Kind::largest ||
        std::ranges::none_of(outline.readers(index), subtracts))
      continue;
    changes.push_back(
        fixed("overflow", index, 0,
              fmt::format("{} were not subtracted first, so that an exponential left the range of f32",
                          outline.name({index})),
              [=, &outline](Variant& variant) {
                variant.edit({index}, each_value([](double /*top*/) { return 0.0; }));
                limit_range(outline, variant);
              }));
  }
  changes.push_back(
      fixed("rounding", outline.trial().root(), 1, "subnormal numbers were flushed to zero",
            [&outline](Variant& variant) {
              for (const int index : outline.steps) {
                const double least = outline.at(index).type.value().min_normal();
                variant.edit({index}, each_value([=](double x) { return magnitude(x) < least ? 0 : x; }));
              }
            }));
  return changes;
}

// Such a step looks much like one that is dropped.
Changes underflows(const Outline& outline) {
  Changes changes;
  if (std::ranges::count(outline.formats, f16) == 0) return changes;
  for (const int index : outline.steps) {
    const double size = outline.typical_size(index);
    if (!rounds(outline.at(index).kind) || outline.uncast(index) != index || size == 0 ||
        size >= f16.min_normal())
      continue;
    changes.push_back(rounding({{index}}, {f16}, 2, ""));
    changes.back().text = outline.name({index}) + " underflowed in f16";
  }
  return changes;
}

Changes accumulators(const Outline& outline) {
  Changes changes;
  for (const Format format : narrow_formats(outline)) {
    for (const int index : outline.steps) {
      const Node& node = outline.at(index);
      if (node.kind != Kind::sum && node.kind != Kind::product) continue;
      std::vector<Schedule> schedules{{1, 1, false}, {1, 1, false, true}};
      for (u64 size = 8; size < node.length() && size <= 1024; size *= 2) {
        schedules.insert(schedules.end(), {{size, 1, false}, {size, 1, true}});
        if (node.kind == Kind::sum) schedules.push_back({1, size, false, true});
      }
      for (const Schedule schedule : schedules) {
        const graph::Edit edit = accumulated(format, schedule, node.length(), node.kind == Kind::product);
        Change& change =
            changes.emplace_back(fixed("accumulator", index, 3,
                                       fmt::format("{}{} {}", outline.expression(index),
                                                   outline.location(index), schedule_text(schedule, format)),
                                       [=](Variant& variant) { variant.add_again(index, edit); }));
        change.format = format;
        change.rough = true;
      }
    }
  }
  return changes;
}

}  // namespace ulplab::judge
