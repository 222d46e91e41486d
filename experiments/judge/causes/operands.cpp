// A step that takes another operand or one more, or is made in another place.
#include "experiments/judge/causes/change.hpp"
#include "experiments/judge/problem.hpp"

namespace ulplab::judge {

// Any input that has the result's size, or that of its rows, whether the result should depend on it or not.
Changes stray_inputs(const Outline& outline) {
  Changes changes;
  const int result = outline.trial().root();
  const Extents& shape = outline.at(result).shape;
  for (int input = 0; input < result; ++input) {
    const u64 size = outline.at(input).size();
    if (outline.at(input).kind != Kind::input || !outline.varies(input) || size < 2 ||
        (size != count_of(shape) && size != width_of(shape)))
      continue;
    const auto add = [&](const char* kind, double length, const char* text,
                         double (*combine)(double, double)) {
      const graph::Edit edit = [=, &outline](const Site& site) {
        for (u64 k = site.window.first; double& value : site.values)
          value = combine(value, outline.trial().value_at(input, k++ % size));
      };
      changes.push_back(fixed(kind, result, length, "the result were " + (text + outline.name({input})),
                              [=](Variant& variant) { variant.edit({result}, edit); }));
    };
    add("indexing", 2.5, "not computed, and held ", [](double /*own*/, double x) { return x; });
    add("factor", 5, "also multiplied by ", [](double own, double x) { return own * x; });
    add("factor", 5, "also multiplied by 1 + ", [](double own, double x) { return own * (1 + x); });
    add("indexing", 5, "added to ", [](double own, double x) { return own + x; });
  }
  return changes;
}

Changes other_operands(const Outline& outline) {
  constexpr size_t nearest = 8;
  Changes changes;
  const auto is_like = [&](int a, int b) {
    return same_places(outline.at(a).shape, outline.at(b).shape) && outline.uncast(a) != outline.uncast(b);
  };
  for (const int a : outline.steps) {
    for (const int b : outline.steps) {
      if (a >= b || outline.at(b).kind != Kind::input || !is_like(a, b)) continue;
      const auto make = [=](Variant& variant) {
        std::swap(variant.rewrite(a).index, variant.rewrite(b).index);
      };
      changes.push_back(fixed("convention", a, 3,
                              fmt::format("{} and {} changed places", outline.name({a}), outline.name({b})),
                              make));
    }
  }
  for (const Place place : outline.places) {
    const std::optional<Place> reader = place.operand < 0 ? outline.sole_reader(place.node) : place;
    if (!reader) continue;
    for (size_t taken = 0; const int other : outline.steps) {
      if (other >= reader->node || outline.uncast(other) != other || !is_like(other, outline.source(place)))
        continue;
      if (outline.at(other).kind != Kind::input && taken++ >= nearest) continue;
      const auto make = [=](Variant& variant) {
        variant.rewrite(reader->node).operands[reader->operand].node = other;
      };
      changes.push_back(fixed("convention", reader->node, 6,
                              fmt::format("{} were {}", outline.name(*reader), outline.name({other})), make));
    }
  }
  return changes;
}

// Such as labels that are counted from 1.
Changes shifted_integers(const Outline& outline) {
  Changes changes;
  for (const int index : outline.trial().plan().order) {
    if (outline.at(index).kind != Kind::input || outline.at(index).type ||
        !outline.has_value(index, [](double x) { return x > 1; }))
      continue;
    for (const double shift : {-1, 1}) {
      changes.push_back(fixed(
          "indexing", index, 2.5,
          fmt::format("each of {} were one {}", outline.name({index}), shift < 0 ? "less" : "more"),
          [=](Variant& variant) {
            variant.edit({index}, each_value([=](double x) { return x < 0 ? x : larger(0.0, x + shift); }));
          }));
    }
  }
  return changes;
}

// Such as a bias that is added after the activation.
Changes postponed_steps(const Outline& outline) {
  Changes changes;
  const int result = outline.trial().root();
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    const bool adds = node.kind == Kind::add;
    if ((!adds && node.kind != Kind::multiply) || index == outline.uncast(result) ||
        node.size() != outline.at(result).size())
      continue;
    for (size_t k = 0; k < 2; ++k) {
      const graph::View& operand = node.operands[k];
      if (outline.at(operand.node).size() >= node.size() || outline.number(operand.node) == (adds ? 0 : 1))
        continue;
      const graph::Edit edit = [=, &outline](const Site& site) {
        for (u64 place = site.window.first; double& value : site.values) {
          const double own = outline.trial().value_at(operand.node, operand.address(place++));
          value = adds ? value + own : value * own;
        }
      };
      changes.push_back(
          fixed("convention", index, 5,
                fmt::format("{} were {} the result, and left out of {}", outline.expression(operand.node),
                            adds ? "added to" : "a factor of", outline.name({index})),
                [=, kept = node.operands[1 - k]](Variant& variant) {
                  variant.rewrite(index).kind = Kind::copy;
                  variant.rewrite(index).operands = {kept};
                  variant.edit({result}, edit);
                }));
    }
  }
  return changes;
}

// Such as a weight's decay that is fed to the gradient: some share of one input, added to another.
Changes added_operands(const Outline& outline) {
  Changes changes;
  for (const Place place : outline.places) {
    const int own = outline.source(place);
    if (outline.at(outline.uncast(own)).kind != Kind::input || outline.at(own).size() < 2 ||
        (place.operand >= 0 && outline.at(place.node).size() != outline.at(own).size()))
      continue;
    for (int input = 0; input < outline.trial().root(); ++input) {
      if (outline.at(input).kind != Kind::input || !outline.varies(input) || input == outline.uncast(own) ||
          outline.at(input).shape != outline.at(own).shape)
        continue;
      const auto settle = [=, &outline](Change& change, Values fitted) {
        change.text = fmt::format(
            "{}{} were {} {}", magnitude(fitted[0]) == 1 ? "" : number_text(magnitude(fitted[0])) + " * ",
            outline.name({input}), fitted[0] < 0 ? "taken from" : "added to", outline.name(place));
      };
      const auto make = [=, &outline](Variant& variant, Values share) {
        variant.edit(place, [=, &outline, share = share[0]](const Site& site) {
          for (u64 k = site.window.first; double& value : site.values)
            value += share * outline.trial().value_at(input, k++);
        });
      };
      changes.push_back({"convention", place.node, 6, "", make, Parameter{0, 0x1p-20, {1, -1}, settle}});
      changes.back().far_fetched = true;
    }
  }
  return changes;
}

}  // namespace ulplab::judge
