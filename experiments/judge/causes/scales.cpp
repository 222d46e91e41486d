// What goes wrong with quantised factors: their scales, their nibbles, and sums that wait for their scales.
#include <numeric>

#include <fmt/ranges.h>

#include "experiments/judge/causes/sample.hpp"
#include "lab/block_scales.hpp"
#include "lab/names.hpp"

namespace ulplab::judge {
namespace {

// One that the window needs, with its nodes numbered as the trial's are.
struct Scaled {
  Scaled(const Outline& its_outline, graph::ScaledProduct given)
      : outline(&its_outline), own(std::move(given)) {
    const std::vector<int>& spaced = outline->trial().graph().spaced;
    own.product = spaced[own.product];
    for (int& node : own.scales) node = spaced[node];
    for (std::optional<graph::BlockScales>& factor : own.factors) {
      if (factor) factor->scales.node = spaced[factor->scales.node];
    }
  }

  [[nodiscard]] const Node& node() const { return outline->at(own.product); }
  [[nodiscard]] u64 run() const { return node().scaled_run > 0 ? node().scaled_run : node().length(); }

  // The index in factor k of what it gives to this term of this element.
  [[nodiscard]] u64 index_in(size_t k, u64 element, u64 term) const {
    const u64 columns = node().shape.back();
    const u64 matrix = columns * node().shape.end()[-2];
    const u64 row = k == 0 ? element / columns : (element / matrix * columns) + (element % columns);
    return ((row * node().length()) + term) % count_of(own.factors.at(k).value().shape);
  }

  [[nodiscard]] i64 scale_address(size_t k, u64 element, u64 term) const {
    return own.factors.at(k).value().address(index_in(k, element, term));
  }

  [[nodiscard]] double scale_at(size_t k, i64 address) const {
    return outline->trial().value_at(own.factors.at(k).value().scales.node, address);
  }

  // Of the run that starts at this term.
  [[nodiscard]] double partial_sum(u64 element, u64 first) const {
    const graph::Trial& trial = outline->trial();
    if (run() == node().length()) return trial.value_at(own.product, element);
    const graph::View& a = node().operands[0];
    const graph::View& b = node().operands[1];
    i64 in_a = a.address((element * node().length()) + first);
    i64 in_b = b.address((element * node().length()) + first);
    double sum = 0;
    for (u64 term = first; term < std::min(node().length(), first + run());
         ++term, in_a += a.strides.back(), in_b += b.strides.back())
      sum += trial.value_at(a.node, in_a) * trial.value_at(b.node, in_b);
    return sum;
  }

  const Outline* outline;
  graph::ScaledProduct own;
};

std::vector<Scaled> scaled_in(const Outline& outline) {
  std::vector<Scaled> found;
  for (const graph::ScaledProduct& product : outline.written().sources->graph->scaled) {
    const int index = outline.trial().graph().spaced[product.product];
    if (index >= 0 && outline.trial().plan().windows[index].count > 0) found.emplace_back(outline, product);
  }
  return found;
}

// One scale, whose run's share of the output fits the residual.
struct Culprit {
  size_t factor = 0;
  u64 element = 0;  // One that it reaches,
  u64 term = 0;     // through this term.
  Projection fit;
};

std::string range_text(const char* noun, u64 place, u64 block, u64 extent) {
  const u64 first = place / block * block;
  const u64 last = std::min(first + block, extent) - 1;
  return first == last ? fmt::format("{} {}", noun, first) : fmt::format("{}s {} to {}", noun, first, last);
}

Change scale_change(const Scaled& scaled, const Culprit& culprit) {
  const Outline& outline = *scaled.outline;
  const size_t k = culprit.factor;
  const graph::BlockScales& scales = scaled.own.factors.at(k).value();
  const int node = scales.scales.node;
  const i64 address = scaled.scale_address(k, culprit.element, culprit.term);
  const double own = scaled.scale_at(k, address);
  const Extents& shape = outline.at(node).shape;
  const u64 rows = scales.shape.end()[-2];
  const u64 row = scaled.index_in(k, culprit.element, 0) / scaled.node().length() % rows;
  std::string place = range_text(k == 0 ? "row" : "column", row, scales.block.end()[-2], rows);
  if (scales.block.back() < scales.shape.back())
    place += " and " + range_text("term", culprit.term, scales.block.back(), scales.shape.back());
  const auto name = [&outline, node, shape](i64 at) {
    return fmt::format("{}[{}]", outline.expression(node), fmt::join(coordinates_of(at, shape), ", "));
  };
  std::vector<std::pair<double, i64>> neighbours;
  std::vector<double> notable{0, 2, 0.5, 1 / own};
  for (const i64 stride : std::span(scales.scales.strides).last(2)) {
    for (const i64 other : {address - stride, address + stride}) {
      if (other == address || other < 0 || std::cmp_greater_equal(other, count_of(shape))) continue;
      notable.push_back(neighbours.emplace_back(scaled.scale_at(k, other) / own, other).first);
    }
  }
  const auto settle = [=](Change& change, Values fitted) {
    const auto same = std::ranges::find(neighbours, fitted[0], &std::pair<double, i64>::first);
    change.text = fmt::format("{}, the scale of {}, were {} times as much: {} for {}", name(address), place,
                              number_text(fitted[0], 1), number_text(fitted[0] * own, own), number_text(own));
    // Powers of two are each other's neighbours by chance.
    if (same == neighbours.end() || (bits_of(fitted[0]) & f64.fraction_mask()) == 0) return;
    change.kind = "indexing";
    change.text =
        fmt::format("{}, the scale of {}, were read from {}", name(address), place, name(same->second));
  };
  const auto make = [=](Variant& variant, Values factor) {
    variant.edit({node}, [address, factor = factor[0]](const Site& site) {
      if (site.window.holds(address)) site.values[address - site.window.first] *= factor;
    });
  };
  Change change{"factor", node, 0, "", make, Parameter{1, 0x1p-12, notable, settle}};
  change.placed = true;
  change.facts["index"] = coordinates_of(address, shape);
  return change;
}

// The output's derivative by the product, element for element.
std::vector<double> slopes_by(const Sample& sample, int product) {
  const double step = sample.outline.typical_size(product) * 0x1p-20;
  Variant variant = sample.trial.unchanged();
  variant.edit({product}, each_value([=](double x) { return x + step; }));
  std::vector<double> slopes = sample.trial.run(variant).values;
  for (size_t i = 0; i < slopes.size(); ++i) slopes[i] = (slopes[i] - sample.truth[i]) / step;
  return slopes;
}

// The best of each factor, by least squares over the worst elements.
std::vector<Culprit> culprits_of(const Sample& sample, const Scaled& scaled) {
  constexpr size_t most_elements = 512;
  const std::vector<double> slopes = slopes_by(sample, scaled.own.product);
  std::vector<size_t> order(sample.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return sample.misfit(i, sample.truth[i]); });
  order.resize(std::min(order.size(), most_elements));
  std::array<std::map<i64, Culprit>, 2> all;
  for (const size_t i : order) {
    const u64 element = sample.window.first + i;
    for (u64 term = 0; term < scaled.node().length(); term += scaled.run()) {
      const double part = sample.weighed(i, slopes[i] * scaled.partial_sum(element, term));
      for (size_t k = 0; k < all.size(); ++k) {
        if (!scaled.own.factors.at(k) || scaled.own.factors.at(k).value().scales.size() == 1) continue;
        Projection& fit = all.at(k)
                              .try_emplace(scaled.scale_address(k, element, term), Culprit{k, element, term})
                              .first->second.fit;
        fit.along += part * sample.weighed(i, sample.got[i] - sample.truth[i]);
        fit.squares += part * part;
      }
    }
  }
  std::vector<Culprit> best;
  for (const auto& own : all) {
    if (!own.empty())
      best.push_back(std::ranges::max_element(own, {}, [](const auto& entry) {
                       return entry.second.fit.removed();
                     })->second);
  }
  return best;
}

// The kernel took plain scales for swizzled ones, or the reverse.
void add_swizzles(const Outline& outline, const graph::View& scales, Changes& changes) {
  const Node& node = outline.at(scales.node);
  if (node.shape.size() != 2 || scales.size() != node.size() || scales.shape.back() == 1) return;
  const Swizzle swizzle{scales.shape.end()[-2], scales.shape.back()};
  const bool turned = scales.strides.back() != 1;
  for (const bool as_tiles : {true, false}) {
    const graph::Move move = [=](u64 own) -> std::optional<u64> {
      const u64 plain = turned ? (own % swizzle.rows * swizzle.columns) + (own / swizzle.rows) : own;
      const u64 tiled = swizzle.place(plain / swizzle.columns, plain % swizzle.columns);
      const auto [row, column] =
          as_tiles ? std::pair(tiled / swizzle.columns, tiled % swizzle.columns) : swizzle.at(plain);
      if (row >= swizzle.rows || column >= swizzle.columns) return std::nullopt;
      return scales.address((row * swizzle.columns) + column);
    };
    changes.push_back(
        fixed("indexing", scales.node, 2,
              outline.name({scales.node}) +
                  (as_tiles ? " were read as swizzled, in cuBLAS's tiles of 128 by 4"
                            : " were swizzled, in cuBLAS's tiles of 128 by 4, and read as plain"),
              [=, index = scales.node](Variant& variant) { variant.move({index}, move); }));
  }
}

// Such roundings are shared by many terms, so they are no noise.
void add_narrow_scales(const Scaled& scaled, Format format, Changes& changes) {
  const Outline& outline = *scaled.outline;
  const auto add = [&](int step, double length, const std::string& text,
                       const std::function<void(Variant&)>& make) {
    changes.push_back(fixed("rounding", step, length, text, make));
    changes.back().format = format;
  };
  const auto round = [&](const std::vector<int>& nodes, const std::string& name) {
    add(nodes[0], static_cast<double>(nodes.size()), name + " were rounded to " + name_of(format),
        [=](Variant& variant) {
          for (const int node : nodes) variant.edit({node}, each_value(Grid{format}));
        });
  };
  for (const int node : scaled.own.scales) round({node}, outline.name({node}));
  if (scaled.own.scales.size() > 1) round(scaled.own.scales, "all the scales");
  if (!outline.graph().reads_inputs(scaled.node())) return;
  add(scaled.own.product, 2,
      fmt::format("the operands of {} were given their scales first, and rounded to {}",
                  outline.name({scaled.own.product}), name_of(format)),
      [=](Variant& variant) {
        for (size_t k = 0; k < 2; ++k) {
          if (!scaled.own.factors.at(k)) continue;
          variant.edit({scaled.own.product, static_cast<int>(k)}, [=](const Site& site) {
            for (u64 index = site.window.first; double& value : site.values) {
              const double scale = scaled.scale_at(k, scaled.own.factors.at(k).value().address(index++));
              if (scale != 0) value = Grid{format}(value * scale) / scale;
            }
          });
        }
      });
}

}  // namespace

// A window of one row cannot tell that row's scale from that of its columns. The worst elements elsewhere
// can.
Changes wrong_scales(const Sample& sample) {
  Changes changes;
  for (const Scaled& scaled : scaled_in(sample.outline)) {
    const Window window = sample.trial.plan().windows[scaled.own.product];
    if (scaled.node().size() != count_of(sample.shape) || window.first != sample.window.first ||
        window.count != sample.size())
      continue;
    const auto reach = [&](const Culprit& culprit) {
      const auto address = [&](u64 element) {
        return scaled.scale_address(culprit.factor, element, culprit.term);
      };
      return std::ranges::count(sample.worst, address(culprit.element), address);
    };
    const std::vector<Culprit> culprits = culprits_of(sample, scaled);
    for (const Culprit& culprit : culprits) {
      if (std::ranges::none_of(culprits, [&](const Culprit& other) { return reach(other) > reach(culprit); }))
        changes.push_back(scale_change(scaled, culprit));
    }
  }
  return changes;
}

Changes misread_scales(const Outline& outline) {
  Changes changes;
  for (const Scaled& scaled : scaled_in(outline)) {
    for (const int index : scaled.own.scales) {
      const auto add = [&](const char* kind, const char* text, double (*other)(double)) {
        changes.push_back(fixed(kind, index, 1, outline.name({index}) + text,
                                [=](Variant& variant) { variant.edit({index}, each_value(other)); }));
      };
      add("convention", " divided, and did not multiply", [](double scale) { return 1 / scale; });
      add("factor", " were left out", [](double /*scale*/) { return 1.0; });
      add_misplacements(outline, index, changes);
    }
    for (const std::optional<graph::BlockScales>& factor : scaled.own.factors) {
      if (factor) add_swizzles(outline, factor->scales, changes);
    }
    for (const Format format : {bf16, f16}) add_narrow_scales(scaled, format, changes);
  }
  return changes;
}

Changes swapped_nibbles(const Outline& outline) {
  Changes changes;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (node.kind != Kind::input || node.stored != e2m1) continue;
    u64 inner = node.size();
    for (size_t axis = 0; axis < node.shape.size(); ++axis) {
      inner /= node.shape[axis];
      if (node.shape[axis] % 2 != 0) continue;
      const graph::Move move = [=](u64 own) { return own / inner % 2 == 0 ? own + inner : own - inner; };
      changes.push_back(fixed("indexing", index, 1,
                              fmt::format("the two nibbles of each byte of {} were swapped, along axis {}",
                                          outline.name({index}), axis),
                              [=](Variant& variant) { variant.move({index}, move); }));
    }
  }
  return changes;
}

// Where the scales wait for the whole sum, that is a step of the reference, and overflows as any other.
Changes overflowing_runs(const Outline& outline) {
  Changes changes;
  for (const Scaled& scaled : scaled_in(outline)) {
    if (scaled.node().scaled_run == 0) continue;
    const graph::Edit edit = [=](const Site& site) {
      for (u64 element = site.window.first; double& value : site.values) {
        value = 0;
        for (u64 term = 0; term < scaled.node().length(); term += scaled.run()) {
          double scale = 1;
          for (size_t k = 0; k < 2; ++k)
            scale *=
                scaled.own.factors.at(k) ? scaled.scale_at(k, scaled.scale_address(k, element, term)) : 1;
          value += scale == 0 ? 0 : scale * Grid{f16}(scaled.partial_sum(element, term) / scale);
        }
        ++element;
      }
    };
    Change& change = changes.emplace_back(
        fixed("overflow", scaled.own.product, 1,
              fmt::format("each raw sum of {} terms overflowed in f16, before it was scaled", scaled.run()),
              [=](Variant& variant) { variant.add_again(scaled.own.product, edit); }));
    change.format = f16;
    change.rough = true;
  }
  return changes;
}

}  // namespace ulplab::judge
