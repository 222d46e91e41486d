// Terms that are left out, and elements that are read or written in another place.
#include <set>

#include "experiments/judge/causes/change.hpp"
#include "experiments/judge/recipes.hpp"
#include "lab/text.hpp"

namespace ulplab::judge {
namespace {

// Scales the places [first, end) of each row.
graph::Edit scaled(u64 length, u64 first, u64 end, double factor) {
  return [=](const Site& site) {
    for (u64 place = site.window.first % length; double& value : site.values) {
      if (place >= first && place < end) value = factor == 0 ? 0 : factor * value;
      place = place + 1 == length ? 0 : place + 1;
    }
  };
}

graph::Edit zeroed(u64 length, u64 first, u64 end) { return scaled(length, first, end, 0); }

// Of a scan, whose window is whole rows.
graph::Edit restarted(u64 length, u64 tile) {
  return [=](const Site& site) {
    for (u64 k = site.values.size(); k-- > 0;) {
      if (k % length >= tile) site.values[k] -= site.values[k - (k % length % tile) - 1];
    }
  };
}

std::string some(const char* end, u64 count, const char* noun) {
  return count == 1 ? fmt::format("the {} {}", end, noun)
                    : fmt::format("the {} {}", end, counted(count, noun));
}

void add_ends(Place place, u64 length, const char* noun, const std::string& of, bool briefly,
              Changes& changes) {
  const auto add = [&](double cost, const std::string& text, u64 first, u64 end) {
    changes.push_back(fixed("indexing", place.node, cost, text,
                            [=](Variant& variant) { variant.edit(place, zeroed(length, first, end)); }));
  };
  const std::string gone = of + (place.operand < 0 ? " were zero" : " were dropped");
  for (const u64 tail : tails_of(length)) {
    if (briefly == (tail == 1)) add(2, some("last", tail, noun) + gone, length - tail, length);
    if (!briefly && tail > 1) add(3, "all but " + some("last", tail, noun) + gone, 0, length - tail);
  }
  for (u64 tile = 1; !briefly && tile < length && tile <= 1024; tile = tile == 1 ? 8 : 2 * tile) {
    add(3, some("first", tile, noun) + gone, 0, tile);
    if (tile > 1) add(3, "all but " + some("first", tile, noun) + gone, tile, length);
  }
}

bool is_added_up(const Outline& outline, int index) {
  return std::ranges::any_of(outline.readers(index), [&](Place reader) {
    return is_accumulation(outline.at(reader.node).kind) &&
           outline.at(reader.node).operands[reader.operand].strides.back() == 1;
  });
}

void add_moves_along(const Outline& outline, const std::vector<int>& nodes, size_t axis, Changes& changes) {
  const int index = nodes[0];
  const std::string names =
      outline.name({index}) + (nodes.size() > 1 ? " and " + outline.name({nodes[1]}) : "");
  const Extents& shape = outline.at(index).shape;
  const auto extent = static_cast<i64>(shape[axis]);
  const auto inner = static_cast<i64>(count_of({shape.begin() + static_cast<i64>(axis) + 1, shape.end()}));
  const auto add = [&](double length, const std::string& text, const std::function<i64(i64)>& other) {
    const graph::Move move = [=](u64 own) {
      const i64 place = static_cast<i64>(own) / inner % extent;
      const i64 from = other(place);
      return from >= 0 && from < extent ? std::optional<u64>(own + ((from - place) * inner)) : std::nullopt;
    };
    changes.push_back(fixed("indexing", index, length,
                            fmt::format("{} were read {}, along axis {}", names, text, axis),
                            [=](Variant& variant) {
                              for (const int node : nodes) variant.move({node}, move);
                            }));
  };
  add(3, "only at index 0", [](i64 /*place*/) { return 0; });
  for (const i64 shift : {-1, 1}) {
    const char* const text = shift < 0 ? "one place too early" : "one place too late";
    add(3, text, [=](i64 place) { return std::clamp<i64>(place + shift, 0, extent - 1); });
    add(3.1, text, [=](i64 place) { return (place + shift + extent) % extent; });
    add(3.2, text, [=](i64 place) { return place + shift; });
  }
  for (i64 tile = 16; tile < extent && tile <= 1024 && nodes.size() == 1; tile *= 2)
    add(4, fmt::format("only in its first tile of {}, over and over", tile),
        [=](i64 place) { return place % tile; });
  add(4, "backward", [=](i64 place) { return extent - 1 - place; });
  if (extent % 2 == 0 && extent > 2)
    add(4, "with its halves swapped", [=](i64 place) { return (place + (extent / 2)) % extent; });
}

// Within square tiles of the last two axes, where they are whole.
graph::Move transposed_tiles(u64 rows, u64 columns, u64 tile) {
  return [=](u64 index) {
    const u64 row = index / columns % rows;
    const u64 column = index % columns;
    const u64 down = row % tile;
    const u64 across = column % tile;
    const bool whole = row - down + tile <= rows && column - across + tile <= columns;
    return whole ? index + ((across - down) * columns) + down - across : index;
  };
}

}  // namespace

// The last term alone comes first, since it is the fault that is both common and small.
Changes dropped_terms(const Outline& outline) {
  Changes changes;
  // One wrong bound serves all the sums of a loop.
  std::map<u64, std::vector<int>> loops;
  for (const int index : outline.steps) {
    if (outline.at(index).kind == Kind::sum) loops[outline.at(index).length()].push_back(index);
  }
  for (const auto& [length, sums] : loops) {
    for (const u64 tail : sums.size() > 1 ? tails_of(length) : std::set<size_t>()) {
      changes.push_back(
          fixed("indexing", sums[0], 2.5,
                fmt::format("{} of each sum of {} were dropped", some("last", tail, "term"), length),
                [length = length, sums = sums, tail](Variant& variant) {
                  for (const int sum : sums) variant.edit({sum, 0}, zeroed(length, length - tail, length));
                }));
    }
  }
  for (const bool briefly : {true, false}) {
    for (const int index : outline.steps) {
      const Node& node = outline.at(index);
      if (is_accumulation(node.kind) && node.length() > 1) {
        add_ends({index, 0}, node.length(), "term",
                 " of " + outline.expression(index) + outline.location(index), briefly, changes);
      }
      // A masked load hides an element from all its readers.
      if (!outline.sole_reader(index) && !node.shape.empty() && node.shape.back() > 1 &&
          (is_added_up(outline, index) || (node.kind == Kind::input && briefly)))
        add_ends({index}, node.shape.back(), "column", " of " + outline.name({index}), briefly, changes);
    }
  }
  return changes;
}

Changes miscounted_terms(const Outline& outline) {
  constexpr u64 most_tiles = 16;
  Changes changes;
  for (const int index : outline.steps) {
    const u64 length = is_accumulation(outline.at(index).kind) ? outline.at(index).length() : 0;
    const std::string name = length > 1 ? outline.expression(index) + outline.location(index) : "";
    for (const u64 term : length > 2 ? std::vector{u64{0}, length - 1} : std::vector<u64>()) {
      changes.push_back(
          fixed("indexing", index, 3,
                fmt::format("the {} term of {} were counted twice", term == 0 ? "first" : "last", name),
                [=](Variant& variant) { variant.edit({index, 0}, scaled(length, term, term + 1, 2)); }));
    }
    for (u64 tile = 8; outline.at(index).kind == Kind::scan && tile < length && tile <= 4096; tile *= 2) {
      changes.push_back(fixed("indexing", index, 3,
                              fmt::format("{} began again from 0 after each {} terms", name, tile),
                              [=](Variant& variant) { variant.edit({index}, restarted(length, tile)); }));
    }
    for (u64 tile = 16; 2 * tile < length; tile *= 2) {
      for (u64 first = tile; length <= most_tiles * tile && first + tile < length; first += tile) {
        changes.push_back(
            fixed("indexing", index, 4,
                  fmt::format("terms {} to {} of {} were dropped", first, first + tile - 1, name),
                  [=](Variant& variant) { variant.edit({index, 0}, zeroed(length, first, first + tile)); }));
      }
    }
  }
  return changes;
}

void add_misplacements(const Outline& outline, int index, Changes& changes) {
  const Node& node = outline.at(index);
  for (size_t axis = 0; axis < node.shape.size(); ++axis) {
    if (node.shape[axis] == 1) continue;
    add_moves_along(outline, {index}, axis, changes);
    // One wrong offset serves both of two tables, such as the cosines and the sines.
    for (const int other : outline.steps) {
      if (other > index && outline.at(other).kind == Kind::input && outline.at(other).shape == node.shape)
        add_moves_along(outline, {index, other}, axis, changes);
    }
  }
  if (node.shape.size() < 2 || node.shape.back() == 1 || node.shape.end()[-2] == 1) return;
  const u64 rows = node.shape.end()[-2];
  const u64 columns = node.shape.back();
  const graph::Move move = [=](u64 own) {
    return own - (own % (rows * columns)) + (own % columns * rows) + (own / columns % rows);
  };
  changes.push_back(fixed("indexing", index, 2, outline.name({index}) + " were read transposed",
                          [=](Variant& variant) { variant.move({index}, move); }));
  for (const u64 stride : {columns - 1, columns + 1}) {
    const graph::Move strided = [=, size = node.size()](u64 own) {
      const u64 from = (own / columns * stride) + (own % columns);
      return from < size ? std::optional(from) : std::nullopt;
    };
    changes.push_back(fixed(
        "indexing", index, 4,
        fmt::format("{} were read with a row stride of {}, for {}", outline.name({index}), stride, columns),
        [=](Variant& variant) { variant.move({index}, strided); }));
  }
  for (u64 tile = 8; tile < std::min(rows, columns) && tile <= 128; tile *= 2) {
    changes.push_back(
        fixed("indexing", index, 3,
              fmt::format("{0} were read transposed within tiles of {1} by {1}", outline.name({index}), tile),
              [=](Variant& variant) { variant.move({index}, transposed_tiles(rows, columns, tile)); }));
  }
}

Changes misplaced_operands(const Outline& outline) {
  Changes changes;
  for (const int index : outline.trial().plan().order) {
    const Kind kind = outline.at(index).kind;
    if (kind == Kind::input || (kind == Kind::sum && outline.varies(index)))
      add_misplacements(outline, index, changes);
  }
  return changes;
}

// An operand that has one value for each row is given one for each column, or the reverse.
Changes crossed_broadcasts(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (node.kind < Kind::minimum || node.kind > Kind::divide || node.shape.size() < 2) continue;
    const u64 rows = node.shape.end()[-2];
    const u64 columns = node.shape.back();
    for (int k = 0; rows > 1 && columns > 1 && k < std::ssize(node.operands); ++k) {
      const graph::View& view = node.operands[k];
      const bool by_row = view.strides.back() == 0;
      if (by_row == (view.strides.end()[-2] == 0)) continue;
      const graph::Move move = [=](u64 own) {
        return own - (own % (rows * columns)) +
               (by_row ? own % columns % rows * columns : own / columns % rows % columns);
      };
      changes.push_back(fixed("indexing", index, 4,
                              fmt::format("{} were indexed by the {}", outline.name({index, k}),
                                          by_row ? "column, and not the row" : "row, and not the column"),
                              [=, spread = node.shape.size() - (by_row ? 1 : 2)](Variant& variant) {
                                variant.move({index, k}, move, spread);
                              }));
    }
  }
  return changes;
}

Changes misplaced_results(const Outline& outline, const Extents& shape, std::span<const i64> shifts) {
  Changes changes;
  const int root = outline.trial().root();
  const auto add = [&](double length, const std::string& text, const graph::Move& move) {
    changes.push_back(
        fixed("indexing", root, length, text, [=](Variant& variant) { variant.move({root}, move); }));
  };
  const u64 columns = width_of(shape);
  for (const i64 shift : shifts) {
    const auto across = static_cast<u64>(std::abs(shift));
    const bool by_rows = across % columns == 0;
    add(2.5,
        fmt::format("the result were stale or shifted, and held what belongs {} {}",
                    by_rows ? counted(across / columns, "row") : counted(across, "element"),
                    shift < 0 ? "earlier" : "later"),
        [=, count = count_of(shape)](u64 index) { return index + shift < count ? index + shift : index; });
  }
  if (shape.size() < 2 || shape.back() != columns) return changes;
  const u64 rows = shape.end()[-2];
  std::set<u64> tiles;
  for (u64 tile = 2; tile <= std::min({rows, columns, u64{256}}); tile *= 2) tiles.insert(tile);
  if (rows == columns) tiles.insert(rows);
  for (const u64 tile : tiles) {
    add(2.5,
        tile == rows && tile == columns
            ? "the result were transposed"
            : fmt::format("the result were transposed within tiles of {0} by {0}", tile),
        transposed_tiles(rows, columns, tile));
  }
  return changes;
}

}  // namespace ulplab::judge
