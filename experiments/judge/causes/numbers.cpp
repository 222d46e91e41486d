// A constant with another value, and a step that is scaled or off by a constant.
#include <bit>
#include <set>

#include "experiments/judge/causes/change.hpp"

namespace ulplab::judge {
namespace {

constexpr double relative_step = 0x1p-12;

// Such as the length of a row, which nobody gets wrong by a fraction.
bool is_count(double value) { return value >= 8 && value < 0x1p40 && value == std::rint(value); }

bool is_factor(const Outline& outline, Place reader) {
  const Kind kind = outline.at(reader.node).kind;
  return kind == Kind::multiply || kind == Kind::divide;
}

// Whether scaling that operand only scales the step.
bool passes_scale(const Outline& outline, Place reader) {
  const Node& node = outline.at(reader.node);
  if (node.kind == Kind::select && reader.operand > 0) {
    const double other = outline.number(node.operands[3 - reader.operand].node).value_or(1);
    return other == 0 || !is_finite(other);
  }
  if (node.kind == Kind::call) return is_one_of(node.function, Real::sqrt, Real::rsqrt, Real::reciprocal);
  return is_factor(outline, reader) || is_accumulation(node.kind) || node.kind == Kind::negate ||
         node.kind == Kind::gather || outline.uncast(reader.node) != reader.node;
}

// Whether the step is in proportion to a constant of its own, by which a factor is better told.
bool has_own_scale(const Outline& outline, int index) {
  for (int k = 0; const graph::View& operand : outline.at(index).operands) {
    const Place reader{index, k++};
    if (!passes_scale(outline, reader)) continue;
    const std::optional<double> number = outline.number(operand.node);
    if (number ? is_factor(outline, reader) && !is_count(*number) && magnitude(*number) != 1
               : outline.sole_reader(operand.node) && has_own_scale(outline, operand.node))
      return true;
  }
  return false;
}

Change constant_change(const Outline& outline, const std::vector<int>& nodes) {
  const double own = outline.number(nodes[0]).value();
  const int step = outline.readers(nodes[0])[0].node;
  std::vector notable{0.0, 1.0, -own, 2 * own, own / 2, own * own, std::sqrt(own), 1 / own};
  if (is_count(own))
    notable.insert(notable.end(),
                   {own - 1, own + 1, static_cast<double>(std::bit_ceil(static_cast<u64>(own)))});
  const auto settle = [&outline, own, step, several = nodes.size() > 1](Change& change, Values fitted) {
    const double found = fitted[0];
    change.text = fmt::format("{} {}{} were {}", several ? "each" : "the", number_text(own, found),
                              outline.location(step), number_text(found, own));
    const bool is_decade = found > 0 && to_digits(found, 1) == found && fmt::format("{:e}", found)[0] == '1';
    if (is_count(own) && found / own > 1024) {
      change.absurd = true;  // It stands for infinity.
    } else if (is_count(own) && magnitude(found - own) == 1) {
      change.kind = "convention";
      change.text += found < own ? ", which is n - 1 for n" : ", which is n + 1 for n";
    } else if (is_count(own) && found != std::rint(found)) {
      change.length += 4;
    } else if (found != -own && (found / own < 0 || (found / own > 1000 && !is_decade))) {
      change.length += 6;
    } else if (!is_count(own) && magnitude((found / own) - 1) < 0.1) {
      change.text += fmt::format(", which is {} times as much", number_text(found / own, 1));
    }
  };
  const auto make = [nodes](Variant& variant, Values value) {
    for (const int node : nodes)
      variant.edit({node}, each_value([x = value[0]](double /*own*/) { return x; }));
  };
  return {"constant", step, 1,
          "",         make, Parameter{own, own * relative_step, notable, settle, 1, {8 * own, own / 8}}};
}

Change factor_change(const Outline& outline, Place place) {
  const auto settle = [&outline, place](Change& change, Values fitted) {
    const std::string name = outline.name(place);
    if (fitted[0] == 0 && place.node == outline.trial().root() && place.operand < 0) {
      change.kind = "indexing";
      change.text = "the result were left at zero";
    } else if (fitted[0] == 0 || fitted[0] == -1) {
      change.text = name + (fitted[0] == 0 ? " were dropped" : " had the other sign");
    } else {
      change.text = fmt::format("{} were multiplied by {}", name, number_text(fitted[0], 1));
    }
  };
  const auto make = [place](Variant& variant, Values value) {
    variant.edit(place, each_value([factor = value[0]](double x) { return factor * x; }));
  };
  const bool is_result = place.node == outline.trial().root() && place.operand < 0;
  return {"factor",
          place.node,
          is_result ? 2 : 4.1,
          "",
          make,
          Parameter{1, relative_step, {0, -1, 2, 0.5, std::numbers::ln2, std::numbers::log2e}, settle}};
}

// Whether nearly all the sums, so scaled, are values of the format, and yet farther from the truth than their
// own rounding. One in four would be as near to a value by chance.
bool were_accumulated(const Outline& outline, int sum, Values factors, Format format) {
  size_t held = 0;
  std::set<double> distinct;  // One number that stands for all is no sum.
  size_t farther = 0;
  for (u64 address = outline.trial().plan().windows[sum].first; const double factor : factors) {
    const double truth = outline.trial().value_at(sum, address++);
    const double nearest = Grid{format}(factor * truth);
    held += static_cast<size_t>(magnitude(nearest - (factor * truth)) < ulp(format, nearest) / 8);
    farther += static_cast<size_t>(nearest != Grid{format}(truth));
    distinct.insert(nearest);
  }
  return factors.size() >= 8 && 5 * held >= 4 * factors.size() && farther > 0 && distinct.size() > 1;
}

// The row's own number, such as its maximum or its mean, that this step takes from each element.
std::optional<int> taken_from_rows(const Outline& outline, int index) {
  const Node& node = outline.at(outline.uncast(index));
  if (node.kind != Kind::subtract || node.shape.empty() || node.operands[1].strides.back() != 0)
    return std::nullopt;
  return node.operands[1].node;
}

}  // namespace

std::vector<int> constants_of(const Outline& outline) {
  std::vector<int> found;
  for (const int index : outline.trial().plan().order) {
    const std::optional<double> number = outline.number(index);
    if (number && *number != 0 && is_finite(*number) &&
        std::ranges::any_of(outline.readers(index),
                            [&](Place reader) { return outline.varies(reader.node); }))
      found.push_back(index);
  }
  return found;
}

Changes constants_and_factors(const Outline& outline) {
  Changes changes{factor_change(outline, {outline.trial().root()})};
  // A backward pass has its own copy of each constant, and a variance its own mean.
  std::map<std::pair<double, std::string>, std::vector<int>> equal;
  for (const int index : constants_of(outline)) {
    const double value = outline.number(index).value();
    const Place reader = outline.readers(index)[0];
    if (magnitude(value) == 1 && is_factor(outline, reader)) continue;
    changes.push_back(constant_change(outline, {index}));
    if (magnitude(value) != 1) equal[{value, ""}].push_back(index);
    equal[{value, outline.expression(reader.node)}].push_back(index);
  }
  std::set<std::vector<int>> groups;
  for (const auto& [key, nodes] : equal) {
    if (nodes.size() == 1 || !groups.insert(nodes).second) continue;
    changes.push_back(constant_change(outline, nodes));
    const Place reader = outline.readers(nodes[0])[0];
    if (key.second.empty() || outline.at(reader.node).kind != Kind::divide || reader.operand == 0) continue;
    changes.push_back(fixed("factor", reader.node, 3, "each " + outline.name({reader.node}) + " were dropped",
                            [nodes = nodes](Variant& variant) {
                              for (const int node : nodes)
                                variant.edit({node}, each_value([](double /*own*/) { return infinity(); }));
                            }));
  }
  for (const Place place : outline.places) {
    const std::optional<Place> reader = place.operand < 0 ? outline.sole_reader(place.node) : place;
    const bool is_told_elsewhere =
        place.operand < 0 && (place.node == outline.trial().root() || has_own_scale(outline, place.node));
    if (!is_told_elsewhere && !(reader && passes_scale(outline, *reader)))
      changes.push_back(factor_change(outline, place));
  }
  // Such as the label's term in the gradient of a loss.
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    for (int k = 0; (node.kind == Kind::add || node.kind == Kind::subtract) && k < 2; ++k) {
      const Node& term = outline.at(node.operands[k].node);
      if (!term.narrowest && term.size() > 1) changes.push_back(factor_change(outline, {index, k}));
    }
  }
  return changes;
}

// A small constant that keeps a step from 0. No fit can find that it is gone, since what shows is a NaN.
Changes missing_guards(const Outline& outline) {
  Changes changes;
  for (const int index : constants_of(outline)) {
    const double own = outline.number(index).value();
    const int step = outline.readers(index)[0].node;
    if (own <= 0 || own > 0x1p-6 ||
        (outline.at(step).kind != Kind::add && outline.at(step).kind != Kind::maximum))
      continue;
    Change& change = changes.emplace_back(fixed(
        "constant", step, 0, fmt::format("the {}{} were 0", number_text(own), outline.location(step)),
        [=](Variant& variant) { variant.edit({index}, each_value([](double /*own*/) { return 0.0; })); }));
    change.facts["value"] = 0.0;
  }
  return changes;
}

Changes offsets(const Outline& outline) {
  Changes changes;
  for (const Place place : outline.places) {
    const std::optional<Place> reader = place.operand < 0 ? outline.sole_reader(place.node) : place;
    const Kind next = reader ? outline.at(reader->node).kind : Kind::copy;
    const double size = outline.typical_size(outline.source(place));
    if (next == Kind::add || next == Kind::subtract || size == 0) continue;
    const auto settle = [&outline, place](Change& change, Values fitted) {
      change.far_fetched = magnitude(fitted[0]) != 1;
      change.text = fmt::format("{} were {} {}", number_text(magnitude(fitted[0])),
                                fitted[0] < 0 ? "taken from" : "added to", outline.name(place));
    };
    const auto make = [place](Variant& variant, Values value) {
      variant.edit(place, each_value([offset = value[0]](double x) { return x + offset; }));
    };
    changes.push_back({"constant", place.node, 3, "", make, Parameter{0, size * 0x1p-20, {1, -1}, settle}});
  }
  return changes;
}

// Of a value that serves many elements, such as a row's scale or a weight.
Changes fixed_values(const Outline& outline) {
  Changes changes;
  const u64 results = outline.at(outline.trial().root()).size();
  for (const int index : outline.steps) {
    const double size = outline.typical_size(index);
    const graph::Window window = outline.trial().plan().windows[index];
    if (outline.uncast(index) != index || window.count < 4 || 4 * outline.at(index).size() > results ||
        size == 0)
      continue;
    double mean = 0;
    for (u64 k = window.first; k < window.end(); ++k)
      mean += outline.trial().value_at(index, k) / static_cast<double>(window.count);
    const auto settle = [&outline, index](Change& change, Values fitted) {
      change.text =
          fmt::format("{} were one number everywhere, {}", outline.name({index}), number_text(fitted[0]));
    };
    const auto make = [index](Variant& variant, Values value) {
      variant.edit({index}, each_value([x = value[0]](double /*own*/) { return x; }));
    };
    changes.push_back({"constant", index, 5, "", make,
                       Parameter{infinity(), size * relative_step, {0, 1}, settle, 1, {mean, 1}, true}});
    changes.back().far_fetched = true;
  }
  return changes;
}

// A masked load gives 0 beyond a row's end, which is harmless until the row's maximum or mean is taken from
// it.
Changes paddings(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    if (outline.at(index).kind != Kind::sum) continue;
    const Node& term = outline.at(outline.uncast(outline.at(index).operands[0].node));
    const bool is_power = term.kind == Kind::call && term.function == Real::exp;
    const bool is_square = term.kind == Kind::multiply && term.operands[0].node == term.operands[1].node;
    const std::optional<int> centre =
        is_power || is_square ? taken_from_rows(outline, term.operands[0].node) : std::nullopt;
    if (!centre || outline.at(*centre).size() != outline.at(index).size()) continue;
    const auto settle = [&outline, index](Change& change, Values fitted) {
      change.text = fmt::format("{} also took in {} element{} of 0, as from padding", outline.name({index}),
                                number_text(fitted[0]), fitted[0] == 1 ? "" : "s");
      // A row is padded to whole tiles, or a mask is off by one.
      const double padded = static_cast<double>(outline.at(index).length()) + fitted[0];
      const auto fills = [&](double tile) { return fitted[0] < tile && std::fmod(padded, tile) == 0; };
      change.absurd =
          fitted[0] < 1 || (fitted[0] != 1 && !fills(std::exp2(std::floor(std::log2(fitted[0])) + 1)));
    };
    const auto make = [=, &outline, centre = *centre](Variant& variant, Values value) {
      variant.edit({index}, [=, &outline, count = value[0]](const Site& site) {
        for (u64 row = site.window.first; double& sum : site.values) {
          const double own = outline.trial().value_at(centre, row++);
          sum += count * (is_power ? std::exp(-own) : own * own);
        }
      });
    };
    std::vector<double> notable;
    const u64 length = outline.at(index).length();
    for (u64 tile = 2; tile < 2 * length; tile *= 2)
      notable.push_back(static_cast<double>((tile - (length % tile)) % tile));
    changes.push_back({"indexing", index, 1, "", make, Parameter{0, 0x1p-6, notable, settle}});
  }
  return changes;
}

// They name the place of a fault whose form is unknown.
Changes factors_by_row(const Outline& outline) {
  Changes changes;
  const u64 results = outline.trial().plan().windows[outline.trial().root()].count;
  for (const int index : outline.steps) {
    const graph::Window window = outline.trial().plan().windows[index];
    if (outline.at(index).kind != Kind::sum || window.count < 2 || results % window.count != 0 ||
        results < 8 * window.count)
      continue;
    const auto settle = [&outline, index](Change& change, Values fitted) {
      const auto [least, most] = std::ranges::minmax(fitted);
      change.text = fmt::format("{} were off by a factor that differs from row to row, between {} and {}",
                                outline.name({index}), number_text(least, 1), number_text(most, 1));
      for (const Format format : outline.formats) {
        if (format.bits() != 16 || !were_accumulated(outline, index, fitted, format)) continue;
        change.kind = "accumulator";
        change.format = format;
        change.text = fmt::format(
            "{} had an accumulator in {}, in some order: it is a value of that format, and off by "
            "up to {:.2g}%",
            outline.name({index}), name_of(format), 100 * larger(1 - least, most - 1));
        return;
      }
    };
    const auto make = [index](Variant& variant, Values given) {
      variant.edit({index}, [factors = std::vector(given.begin(), given.end())](const Site& site) {
        std::ranges::transform(site.values, factors, site.values.begin(), std::multiplies());
      });
    };
    changes.push_back({"factor", index, 30, "", make, Parameter{1, relative_step, {}, settle, window.count}});
  }
  return changes;
}

}  // namespace ulplab::judge
