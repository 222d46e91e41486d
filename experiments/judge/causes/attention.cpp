// What goes wrong around a softmax, wherever a graph has a mask, a repeated head or a maximum.
#include "experiments/judge/causes/change.hpp"

namespace ulplab::judge {
namespace {

// An array that no floating input decides, and that hides scores or is added to them.
bool is_mask(const Outline& outline, Place reader) {
  const Node& node = outline.at(reader.node);
  const Node& source = outline.at(outline.source(reader));
  const auto hides = [&](const graph::View& view) { return outline.number(view.node).value_or(0) < 0; };
  const bool applies = node.kind == Kind::select
                           ? reader.operand == 0 && std::ranges::any_of(node.operands, hides)
                           : node.kind == Kind::add || node.kind == Kind::multiply;
  return applies && outline.varies(reader.node) && !source.narrowest && source.shape.size() >= 2 &&
         source.shape.back() > 1;
}

// Each row takes the value `shift` columns to its left. Beyond an edge it follows the diagonal back inside,
// since a causal mask or a window is constant along each.
graph::Move along_diagonals(i64 rows, i64 columns, i64 shift) {
  return [=](u64 index) -> std::optional<u64> {
    const auto own = static_cast<i64>(index);
    const i64 wanted = (own % columns) - shift;
    const i64 column = std::clamp<i64>(wanted, 0, columns - 1);
    const i64 row = std::clamp<i64>((own / columns % rows) + column - wanted, 0, rows - 1);
    return (own / (rows * columns) * rows * columns) + (row * columns) + column;
  };
}

void add_masks(const Outline& outline, int mask, int reader, Changes& changes) {
  const Extents& shape = outline.at(mask).shape;
  const auto rows = static_cast<i64>(shape.end()[-2]);
  const auto columns = static_cast<i64>(shape.back());
  const auto add = [&](double length, const std::string& text, const graph::Move& move) {
    changes.push_back(fixed("convention", reader, length, "the mask" + outline.location(reader) + text,
                            [=](Variant& variant) { variant.move({mask}, move); }));
    changes.back().masks = true;
  };
  add(2, " were off by one, a column to the right", along_diagonals(rows, columns, 1));
  add(2, " were off by one, a column to the left", along_diagonals(rows, columns, -1));
  // A window has two edges, of which one may move alone.
  for (const i64 shift : {-1, 1}) {
    for (const double sign : {-1, 1}) {
      add(3.5, fmt::format(" had one edge off by one, a column to the {}", shift < 0 ? "left" : "right"),
          [=, &outline, moved = along_diagonals(rows, columns, shift)](u64 index) {
            const u64 other = moved(index).value();
            const graph::Trial& trial = outline.trial();
            return sign * trial.value_at(mask, other) > sign * trial.value_at(mask, index) ? other : index;
          });
    }
  }
  if (rows != columns) {
    add(1, " had a diagonal at the bottom right, as causal_align bottom-right gives attention",
        along_diagonals(rows, columns, columns - rows));
    add(1, " had a diagonal at the top left, as causal_align top-left gives attention",
        along_diagonals(rows, columns, rows - columns));
    return;
  }
  add(3, " were transposed", [size = shape.back()](u64 index) {
    return (index / (size * size) * size * size) + (index % size * size) + (index / size % size);
  });
}

// Head h of a group of `group` has the shared head h / group, and by the other convention h % shared.
void add_groupings(const Outline& outline, Changes& changes) {
  std::vector<std::function<void(Variant&)>> all;
  int first = 0;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    for (int k = 0; (node.kind == Kind::copy || node.kind == Kind::product) && k < std::ssize(node.operands);
         ++k) {
      const graph::View& view = node.operands[k];
      for (size_t axis = 1; axis + (node.kind == Kind::product ? 3 : 2) < view.shape.size(); ++axis) {
        const u64 shared = view.shape[axis - 1];
        const u64 group = view.shape[axis];
        if (shared == 1 || group == 1 || (view.strides[axis] == 0) == (view.strides[axis - 1] == 0)) continue;
        const bool neighbours = view.strides[axis] == 0;
        const size_t spread = neighbours ? axis : axis - 1;
        const Extents shape = shape_at(outline.graph(), {index, k}, spread);
        const u64 inner = count_of({shape.begin() + static_cast<i64>(axis) + 1, shape.end()});
        const graph::Move move = [=](u64 own) {
          const u64 head = own / inner % (shared * group);
          return own - (head * inner) + ((neighbours ? head % shared * group : head / shared) * inner);
        };
        all.emplace_back([=](Variant& variant) { variant.move({index, k}, move, spread); });
        changes.push_back(fixed("convention", first = index, 2,
                                "the heads of " + outline.name({view.node}) + " were grouped the other way",
                                all.back()));
      }
    }
  }
  if (all.size() < 2) return;
  changes.push_back(
      fixed("convention", first, 1,
            "the shared heads" + outline.location(first) +
                " were grouped the other way: h % heads in the place of h / group, or the reverse",
            [=](Variant& variant) {
              for (const auto& make : all) make(variant);
            }));
}

// What a mask has made very negative stays so. The caps are Gemma 2's and Grok's.
Change soft_cap(const Outline& outline, int scores) {
  const auto settle = [&outline, scores](Change& change, Values fitted) {
    change.text = fmt::format("{0} were soft-capped, to {1} * tanh(x / {1})", outline.name({scores}),
                              number_text(fitted[0]));
    change.absurd = fitted[0] < 1 || fitted[0] > 1000;
  };
  const auto make = [scores](Variant& variant, Values value) {
    variant.edit({scores},
                 each_value([cap = value[0]](double x) { return x < -1e4 ? x : cap * std::tanh(x / cap); }));
  };
  return {"convention", scores, 3,
          "",           make,   Parameter{infinity(), 0x1p-8, {30, 50}, settle, 1, {30, 8}, true}};
}

// A mask's minus infinity is no constant to fit.
Change weak_mask(const Outline& outline, int scores) {
  const auto settle = [&outline, scores](Change& change, Values fitted) {
    change.text = fmt::format("the mask{} gave {} in the place of -inf", outline.location(scores),
                              number_text(fitted[0]));
  };
  const auto make = [scores](Variant& variant, Values value) {
    variant.edit({scores}, each_value([score = value[0]](double x) { return x == -infinity() ? score : x; }));
  };
  return {"constant", scores, 2, "", make, Parameter{-infinity(), 0x1p-8, {0}, settle, 1, {0, -10}, true}};
}

// Of e^(x - max x) along rows of this length. Dividing by the largest so far gives e^(x - the running
// maximum).
graph::Edit running_maximum(u64 length, u64 tile) {
  return [=](const Site& site) {
    for (u64 start = 0; start + length <= site.values.size(); start += length) {
      double top = 0;
      for (u64 first = 0; first < length; first += tile) {
        const std::span<double> part = site.values.subspan(start + first, std::min(tile, length - first));
        top = larger(top, std::ranges::max(part));
        for (double& value : part) value = top > 0 ? value / top : 0;
      }
    }
  };
}

}  // namespace

Changes masks_and_heads(const Outline& outline) {
  Changes changes;
  for (const int index : outline.trial().plan().order) {
    const std::vector<Place>& readers = outline.readers(index);
    const auto reader = std::ranges::find_if(readers, [&](Place place) { return is_mask(outline, place); });
    if (reader != readers.end()) add_masks(outline, index, reader->node, changes);
  }
  add_groupings(outline, changes);
  return changes;
}

Changes altered_scores(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    if (outline.at(index).kind != Kind::largest) continue;
    const int scores = outline.uncast(outline.at(index).operands[0].node);
    changes.push_back(soft_cap(outline, scores));
    if (outline.has_value(scores, [](double x) { return x == -infinity(); }))
      changes.push_back(weak_mask(outline, scores));
  }
  return changes;
}

// An online softmax keeps a running maximum, and must rescale what it has so far whenever that grows.
Changes unscaled_maxima(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (node.kind != Kind::call || node.function != Real::exp || node.shape.empty()) continue;
    const std::vector<Place>& readers = outline.readers(index);
    const auto sum =
        std::ranges::find(readers, Kind::sum, [&](Place reader) { return outline.at(reader.node).kind; });
    const u64 length = node.shape.back();
    if (sum == readers.end() || outline.at(sum->node).length() != length) continue;
    for (u64 tile = 8; tile < length && tile <= 8192; tile *= 2) {
      const graph::Edit edit = running_maximum(length, tile);
      const auto add = [&](const char* what, bool all_terms, bool in_sum) {
        // To leave the sum as it was, it is scaled back to what it would have been.
        const auto make = [=, &outline, total = sum->node](Variant& variant) {
          variant.edit(all_terms ? Place{index} : Place{total, 0}, edit);
          if (in_sum) return;
          variant.edit({total}, [&outline, total](const Site& site) {
            for (u64 k = site.window.first; double& value : site.values)
              value = outline.trial().value_at(total, k++);
          });
        };
        changes.push_back(
            fixed("convention", index, 3,
                  fmt::format("an online softmax{}, in tiles of {}, did not rescale {} when its maximum grew",
                              outline.location(index), tile, what),
                  make));
      };
      add("its sum", false, true);
      add("its weights or their sum", true, true);
      add("its earlier weights, or their product", true, false);
    }
  }
  return changes;
}

}  // namespace ulplab::judge
