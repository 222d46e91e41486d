// The arithmetic of a replay: binary64, with uniform noise the size of each step's rounding.
//
// Rounding gives equal values equal errors, which add up in a sum, but two paths of a kernel may round one
// value differently. So every other replay addresses its noise by the value, and the rest by the element.
#pragma once

#include "kernels/graph/enclosing.hpp"
#include "kernels/graph/unit_cuts.hpp"

namespace ulplab::graph {

// Noise of binary64's own size would vanish in it. So where a graph works in f64 all its noise is this many
// times too large, and a replay's error is divided by as much.
inline double gain_for(const Graph& graph, const Plan& plan, const Model& model) {
  const bool in_f64 = std::ranges::any_of(plan.order, [&](int index) {
    return graph.nodes[index].narrowest && errors_of(graph, graph.nodes[index], model).working == f64;
  });
  return in_f64 ? 4 : 1;
}

struct Noise {
  u64 key;
  bool by_value;
  double gain;

  // Between -1 and 1, times the gain. A value's last 16 bits may differ between devices, and are left out.
  ULPLAB_HD double operator()(u64 stream, double value, u64 address) const {
    const u64 place = by_value ? ((bits_of(value) << 1) + (1 << 16)) >> 17 : address;
    const double draw = ((2 * random_fraction(key + stream, place)) - 1) * gain;
    return by_value && value < 0 ? -draw : draw;
  }

  // What underflows is lost for certain.
  [[nodiscard]] ULPLAB_HD double added(u64 stream, double value, u64 address, Format format,
                                       double reach = 1) const {
    const double half = half_ulp(format, value);
    return magnitude(value) < half ? 0 * value : value + (reach * half * (*this)(stream, value, address));
  }
};

struct NoisyStep {
  Kind kind;
  Real function;
  double constant;
  bool exact_constant;
  bool steers;
  StepErrors errors;
  Noise noise;
  const double* margins;
  bool keeps_side;  // Of a jump that its own error reaches.
  double lean;      // 1 or -1: the side that it takes of an exact tie.
  // The first replay adds the terms of a sum one by one in the accumulator's format, since equal terms, and
  // terms too small to count, err in one direction.
  bool serially;
  u64 first;

  ULPLAB_HD double operator()(double a, double b, double c, u64 address) const {
    if (margins != nullptr) return decided(a, b, margins[address - first]);
    double value = kind == Kind::constant ? constant : plain(kind, function, a, b, c);
    if (!errors.rounds || value == 0 || !is_finite(value)) return value;
    // Half of the worst case, since the first step has noise of its own.
    if (errors.regrouping > 0 && !steers) value *= 1 + (errors.regrouping / 2 * noise(5, value, address));
    if (kind == Kind::scalar)
      return errors.narrows && noise.by_value ? rounded_to(errors.narrow, value) : value;
    if (serially && kind == Kind::scatter_add && noise.gain == 1)
      return rounded_to(errors.narrows ? errors.narrow : errors.working, value);
    if (noise.by_value && kind == Kind::divide && vanishes(errors.working, b, value)) return 0 * value;
    if (noise.by_value && (kind == Kind::add || kind == Kind::subtract)) {
      const double second = kind == Kind::add ? b : -b;
      if (absorbs(a, second, value)) return a;
      if (absorbs(second, a, value)) return second;
    }
    const bool unchanged = keeps_digits(a, b, value);
    if (unchanged &&
        (!errors.narrows || (errors.operands_fit && magnitude(value) >= errors.narrow.min_normal())))
      return value;
    return unchanged || is_exact(a, b, value) ? narrowed(value, address) : rounded(value, a, address);
  }

  [[nodiscard]] ULPLAB_HD double rounded(double value, double a, u64 address) const {
    if (!errors.rounds || value == 0 || !is_finite(value)) return value;
    if (noise.by_value && may_flush(errors.working, kind, function, value)) return 0;
    return narrowed(noise.added(0, value, address, errors.working, noise_reach(kind, function, a)), address);
  }

  // A value of the narrow format stays one, although noise of the working format, which is below 2^-16 of it
  // even after a long sum, has moved it.
  [[nodiscard]] ULPLAB_HD double narrowed(double value, u64 address) const {
    if (!errors.narrows) return value;
    const double nearest = rounded_to(errors.narrow, value);
    const double near = errors.narrow.bits() <= 16 ? 0x1p-16 : 0;
    if (magnitude(nearest - value) <= near * magnitude(value) && is_finite(Grid{errors.narrow}(value)))
      return nearest;
    return noise.added(1, value, address, errors.narrow);
  }

  // The standard deviation of a sum's error. Each addition errs by up to u of its partial sum, and `partials`
  // is their mean square.
  [[nodiscard]] ULPLAB_HD double sum_spread(double count, double partials) const {
    return errors.accumulator.unit_roundoff() * sqrt(smaller<double>(count, serial_run) * partials / 3);
  }

  // Whether a sum that steers is exact in any order: a count, or another sum of whole numbers, or of 256ths,
  // that the accumulator holds. Other terms all but never make both the sum and that of their squares whole
  // in that unit, and their sizes add up to at most sqrt(count squares).
  [[nodiscard]] ULPLAB_HD bool is_count(double count, double sum, double squares) const {
    const auto counts_in = [&](double parts) {
      const double quantum = larger(errors.accumulator.unit_roundoff(), errors.unit_quantum);
      return sum * parts == rint(sum * parts) && squares * parts * parts == rint(squares * parts * parts) &&
             sqrt(count * squares) * parts * quantum < 1;
    };
    return steers && errors.amplification == 1 && (counts_in(1) || counts_in(256));
  }

  // `draw` has a reach of 1, which sqrt(3) makes a standard deviation of 1.
  [[nodiscard]] ULPLAB_HD double accumulated(double sum, double spread, double draw, u64 address) const {
    if (errors.rounds && steers && spread == 0 && 256 * sum == rint(256 * sum)) return narrowed(sum, address);
    return errors.rounds && is_finite(sum) ? rounded(sum + (std::numbers::sqrt3 * spread * draw), 0, address)
                                           : sum;
  }

 private:
  ULPLAB_HD static double rounded_to(Format format, double value) {
    const double nearest = Grid{format}(value);
    return is_finite(nearest) ? nearest : value;
  }

  ULPLAB_HD static bool is_power_of_two(double x) { return (bits_of(x) & f64.fraction_mask()) == 0; }

  // A term below half an ULP of a number that the format holds is lost for certain, as a score is beside a
  // finite mask. Noise would make the results differ, where rounding makes them equal.
  [[nodiscard]] ULPLAB_HD bool absorbs(double kept, double lost, double sum) const {
    const Format format = errors.narrows ? errors.narrow : errors.working;
    return lost != 0 && magnitude(lost) < half_ulp(format, sum) && Grid{format}(kept) == kept;
  }

  // The result has the significand of an operand.
  [[nodiscard]] ULPLAB_HD bool keeps_digits(double a, double b, double value) const {
    if (kind == Kind::scatter_add) return a == 0 || b == 0;
    if (kind == Kind::add || kind == Kind::subtract) return steers && (a == 0 || b == 0);
    if (magnitude(value) < errors.working.min_normal()) return false;
    if (kind == Kind::multiply) return is_power_of_two(a) || is_power_of_two(b);
    return kind == Kind::divide && is_power_of_two(b);
  }

  // A step that is exact by luck need not be in a kernel that regroups it, as a + (b - a) t into
  // (1 - t) a + t b. But one that steers, such as a coordinate, is exact by design.
  [[nodiscard]] ULPLAB_HD bool is_exact(double a, double b, double value) const {
    if (kind == Kind::constant) return exact_constant && Grid{errors.working}(value) == value;
    if (!steers || kind == Kind::call || kind == Kind::divide || !is_short(errors.working, value))
      return false;
    if (kind == Kind::multiply) return fma(a, b, -value) == 0;
    return two_sum(a, kind == Kind::subtract ? -b : b).error == 0;
  }

  // A kernel may be on the other side of a jump where no replay is. So a replay goes there if this many times
  // its own error would take it: beyond that, twelve replays miss a kernel's crossing about once in 10^7 near
  // ties. Noise leaves no small number whole, so an error between two such is an earlier jump's, and no
  // kernel has six times that. At a closer tie they would all cross, and none would show the noise of the
  // truth's own side, which at a kink may be the steeper one. So half of them keep to that side there.
  [[nodiscard]] ULPLAB_HD double decided(double a, double b, double margin) const {
    constexpr double amplification = 6;
    const double error = magnitude((a - b) - margin);
    const auto is_whole = [](double x) { return magnitude(x) < 0x1p24 && x == rint(x); };
    if (!is_finite(error) || (is_whole(a) && is_whole(b) && is_whole(margin)))
      return plain(kind, function, a, b, 0);
    const auto at = [&](double shift) { return plain(kind, function, margin + shift, 0, 0); };
    if (margin == 0 && kind != Kind::call) return at(lean * error);
    const double truth = at(0);
    const double below = at(-amplification * error);
    const double above = at(amplification * error);
    if (below != truth && above != truth) return plain(kind, function, a, b, 0);  // It crosses many steps.
    if (keeps_side && at(-error) != at(error)) return truth;
    return below == truth ? above : below;
  }
};

struct NoisySum {
  struct Partial {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double partials = 0;  // The sum of the partial sums in the data's order, and that of their squares.
    double partial_squares = 0;
    double serial = 0;
  };
  Operand<double> terms;
  NoisyStep step;
  size_t scanned;  // The length of a row of a scan.

  ULPLAB_HD void add(Partial& p, size_t row, size_t i) const {
    const double term = terms(row, i);
    const double sum = p.sum + term;
    p = {p.count + 1,
         sum,
         p.squares + (term * term),
         p.partials + sum,
         p.partial_squares + (sum * sum),
         step.serially ? Grid{step.errors.accumulator}(p.serial + term) : sum};
  }
  [[nodiscard]] ULPLAB_HD Partial over(size_t row, size_t begin, size_t end) const {
    return term_by_term(*this, row, begin, end);
  }
  ULPLAB_HD static void merge(Partial& p, const Partial& later) {
    p = {p.count + later.count,
         p.sum + later.sum,
         p.squares + later.squares,
         p.partials + later.partials + (later.count * p.sum),
         p.partial_squares + later.partial_squares + (p.sum * ((2 * later.partials) + (later.count * p.sum))),
         p.serial + later.serial};
  }

  // The errors of a scan's results have much in common, so half of their noise is the row's.
  [[nodiscard]] ULPLAB_HD double finish(const Partial& p, size_t index) const {
    const u64 address = step.first + index;
    const double partials =
        larger(TermSums{p.count, p.sum, p.squares}.partials(), p.partial_squares / p.count);
    if (step.is_count(p.count, p.sum, p.squares)) return step.accumulated(p.sum, 0, 0, address);
    double draw = step.noise(2, p.sum, address);
    if (scanned > 0)
      draw = (draw + Noise{step.noise.key, false, step.noise.gain}(3, 0, address / scanned)) /
             std::numbers::sqrt2;
    return step.accumulated(is_finite(p.serial) ? p.serial : p.sum, step.sum_spread(p.count - 1, partials),
                            draw, address);
  }
};

struct PackNoisy {
  bool squared;
  StepErrors::Factor factor;
  Noise noise;
  Operand<double> addresses;

  ULPLAB_HD void operator()(const Operand<double>& from, size_t row, size_t i, double* to) const {
    double x = from(row, i);
    if (squared) {
      x = factor.weight(magnitude(x)) * factor.weight(magnitude(x));
    } else if ((factor.rounded || factor.rounded_if_held) && x != 0 && is_finite(x)) {
      // A value of the format, such as each row's e^0, rounds only in a kernel that has scaled it, by a
      // factor that differs from row to row.
      const bool held = magnitude(Grid{factor.format}(x)-x) <= 0x1p-20 * magnitude(x);
      const Noise own{noise.key, noise.by_value && !held, noise.gain};
      if (factor.may_truncate && noise.by_value && factor.rounded) {
        x += noise.gain * (Grid{factor.format, true}(x)-x);
      } else if (factor.rounded || held) {
        x = own.added(4, x, static_cast<u64>(addresses(row, i)), factor.format);
      }
    }
    *to = x;
  }
};

// The sums of the terms' squares give way to the spreads of the sums.
struct SpreadProducts {
  NoisyStep step;
  double length;
  double cut_gain;
  const double* sums;
  double* squares;

  ULPLAB_HD void operator()(size_t /*row*/, size_t index) const {
    const StepErrors& errors = step.errors;
    const double sum = sums[index];
    const TermSums terms{length, sum, squares[index]};
    double spread = step.sum_spread(length, terms.partials());
    spread *= errors.amplification;
    // Equal terms make equal errors while the sum is in one binade: about u / 2 of half the total for each.
    if (terms.agreement() > 0.99)
      spread += errors.accumulator.unit_roundoff() * smaller<double>(length, serial_run) * magnitude(sum) / 4;
    spread += cut_gain * terms.cut_spread(errors);
    squares[index] = step.is_count(length, sum, squares[index]) ? 0 : spread;
  }
};

struct FinishNoisy {
  NoisyStep step;
  const double* sums;
  const double* spreads;
  double* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t index) const {
    const u64 address = step.first + index;
    to[index] = step.accumulated(sums[index], spreads[index], step.noise(2, sums[index], address), address);
  }
};

// What later replays take over from the first: the sums of a product of exact factors, and its spreads. A
// spread hardly depends on the noise, so those of other products are kept too if they are small.
struct KeptProduct {
  Lease<double> sums;
  Lease<double> spreads;
};
using KeptProducts = std::map<int, KeptProduct>;

template <Machine M>
struct Noisy {
  using Number = double;

  Workspace<M>* workspace;
  const Plan* plan;
  const Model* model;
  size_t replay;
  double gain;
  const Margins* margins;
  KeptProducts* products;

  [[nodiscard]] NoisyStep step(int index) const {
    const Graph& graph = *workspace->sources->graph;
    const Node& node = graph.nodes[index];
    const Noise noise{random_bits(random_bits(workspace->sources->seed, replay), index), replay % 2 == 0,
                      gain};
    const auto kept = margins->find(index);
    // a < b and b < a must not both hold, so the side goes by the order of the operands' nodes.
    const bool swapped =
        node.operands.size() == 2 && std::pair(node.operands[0].node, node.operands[0].offset) >
                                         std::pair(node.operands[1].node, node.operands[1].offset);
    return {node.kind,
            node.function,
            node.value.high,
            node.text.empty(),
            node.steers,
            errors_of(graph, node, *model),
            noise,
            kept == margins->end() ? nullptr : kept->second.get(),
            replay % 4 >= 2,
            swapped == (replay % 4 >= 2) ? 1.0 : -1.0,
            replay == 0 && node.type,
            plan->windows[index].first};
  }

  static bool on_host(Real function) { return !is_common(function); }

  [[nodiscard]] double call(Real function, double a, double b) const {
    return workspace->sources->call(function, {a}, {b}, false).high;
  }

  static const std::array<Grid, 2>* grids(const Node& /*input*/) { return nullptr; }

  void accumulate(Pass<M, Noisy>& pass, int index, double* to) const {
    const Node& node = pass.node_at(index);
    if (node.kind == Kind::product) return multiply(pass, index, to);
    const size_t count = pass.window(index).count;
    const size_t length = node.length();
    const NoisySum sum{pass.rows_of(pass.operand(index, 0)), step(index),
                       node.kind == Kind::scan ? length : 0};
    const size_t run = sum.step.serially ? serial_run : fold_run;
    if (node.kind == Kind::scan) {
      fold_rows<true>(*workspace, sum, {count / length, length, run}, to);
    } else {
      fold_rows<false>(*workspace, sum, {count, length, run}, to);
    }
  }

 private:
  void multiply(Pass<M, Noisy>& pass, int index, double* to) const {
    const NoisyStep rounding = step(index);
    Factors factors(pass, index);
    const auto packing = [&](size_t factor, bool squared) {
      // One value is rounded once, whatever the window, so its noise goes by its address in its own node.
      Operand<double> addresses = factors.rows(factor);
      addresses.storage = Storage::iota;
      addresses.offset = factors.view(factor).offset;
      return PackNoisy{squared, rounding.errors.factors.at(factor), rounding.noise, addresses};
    };
    const auto is_fixed = [&](size_t factor) {
      return pass.node_at(factors.view(factor).node).exact && !rounding.errors.factors.at(factor).rounded;
    };
    const size_t count = pass.window(index).count;
    KeptProduct& kept = (*products)[index];
    auto [sums, spreads] = kept;
    if (!sums) sums = factors.multiplied(packing(0, false), packing(1, false));
    if (!spreads) {
      const auto fetch = [&](size_t factor, size_t row, std::span<double> values) {
        M::fetch(factors.packed(factor, packing(factor, false), {row, 1}).get(), values);
      };
      const double cut_gain = rounding.errors.in_fp8_unit()
                                  ? fp8_cut_gain(rounding.errors, fetch, factors.extents(), factors.length())
                                  : 1;
      spreads = factors.multiplied(packing(0, true), packing(1, true));
      M::each(1, count, pass.step_cost,
              SpreadProducts{rounding, static_cast<double>(factors.length()), cut_gain, sums.get(),
                             spreads.get()});
    }
    M::each(1, count, pass.step_cost, FinishNoisy{rounding, sums.get(), spreads.get(), to});
    if (is_fixed(0) && is_fixed(1)) kept = {sums, spreads};
    // Past a jump the replays may differ by much.
    if (2 * count <= factors.view(0).size() && margins->empty()) kept.spreads = spreads;
  }
};

}  // namespace ulplab::graph
