// Values travel as doubles and are rounded after each operation, which gives a narrower format's own result
// because 53 >= 2p + 2.
#include "kernels/graph/recipe.hpp"

#include <utility>

#include "kernels/device/host_machine.hpp"
#include "kernels/graph/pass.hpp"

namespace ulplab::graph {
namespace {

using Host = HostMachine;

// A grid that notes an overflow.
struct Watched {
  Grid grid;
  std::atomic<bool>* overflowed;

  double operator()(double x) const {
    const double value = grid(x);
    if (!is_finite(value) && !is_nan(x) && (is_finite(x) || grid.format == f64)) [[unlikely]]
      overflowed->store(true, std::memory_order_relaxed);
    return value;
  }
};

struct RecipeStep {
  Kind kind;
  Real function;
  double constant;
  Watched grid;

  double operator()(double a, double b, double c, u64 /*address*/) const {
    if (kind == Kind::call && function == Real::exp) return grid(portable_exp(a));
    if (kind == Kind::call && function == Real::log && a > 0x1p-900 && a < 0x1p900)
      return grid(natural_log({a}).high);
    const double value = kind == Kind::constant ? constant : plain(kind, function, a, b, c);
    return rounds(kind) ? grid(value) : value;
  }
  [[nodiscard]] double rounded(double value, double /*a*/, u64 /*address*/) const { return grid(value); }
};

// The terms of a sum or a product, or the partial sums of those.
struct Terms {
  Operand<double> values;
  std::optional<Operand<double>> factors;
  Grid factor_grid;
  Watched accumulator;
  bool fused = true;

  [[nodiscard]] double added(double sum, size_t row, size_t i) const {
    if (!factors) return accumulator(sum + values(row, i));
    const double a = factor_grid(values(row, i));
    const double b = factor_grid((*factors)(row, i));
    const Format format = accumulator.grid.format;
    if (!fused) return accumulator(sum + accumulator(a * b));
    if (format == f64) return accumulator(std::fma(a, b, sum));
    const auto x = static_cast<float>(a);
    const auto y = static_cast<float>(b);
    return accumulator(format == f32 && x == a && y == b ? std::fma(x, y, static_cast<float>(sum))
                                                         : sum + (a * b));
  }
};

class Following {
 public:
  using Number = double;

  Following(const Sources& sources, const Recipe& recipe, std::atomic<bool>& overflowed)
      : sources_(&sources), recipe_(&recipe), overflowed_(&overflowed) {
    for (const Array* input : sources.inputs)
      grids_.push_back({Grid{recipe.flushes ? input->format() : f64, false, recipe.flushes},
                        recipe.inputs.value_or(Grid{})});
  }

  // A narrow step does not make its constants narrow.
  [[nodiscard]] RecipeStep step(int index) const {
    const Node& node = sources_->graph->nodes[index];
    Grid grid = node.type ? recipe_->steps : Grid{};
    const bool is_kept = node.narrowest && !node.last;
    if (grid.format.bits() < 32 && !is_kept) grid.format = f32;
    if (recipe_->eager && node.type && !node.last && node.kind != Kind::scalar &&
        !fits(grid.format, *node.type))
      grid.format = *node.type;
    if (node.kind == Kind::scatter_add && node.type) grid = recipe_->accumulator;
    return {node.kind, node.function, node.value.high, {grid, overflowed_}};
  }

  static bool on_host(Real function) { return !is_common(function); }

  [[nodiscard]] double call(Real function, double a, double b) const {
    return sources_->call(function, {a}, {b}, false).high;
  }

  [[nodiscard]] const std::array<Grid, 2>* grids(const Node& input) const {
    return input.type && (recipe_->inputs || recipe_->flushes) ? &grids_[input.index] : nullptr;
  }

  void accumulate(Pass<Host, Following>& pass, int index, double* to) const {
    const Node& node = pass.node_at(index);
    const size_t results = pass.window(index).count;
    const size_t length = node.length();
    const size_t taken = length - (node.inner ? 0 : std::min(length, recipe_->dropped));
    Terms terms{pass.rows_of(pass.operand(index, 0)),
                {},
                recipe_->factors.value_or(Grid{}),
                {node.type ? recipe_->accumulator : Grid{}, overflowed_},
                recipe_->fused};
    if (node.kind == Kind::product) terms.factors = pass.rows_of(pass.operand(index, 1));
    if (node.kind == Kind::scan) {
      prefixes(terms, results / length, length, taken, recipe_->order, to);
    } else if (terms.factors && recipe_->unit) {
      through_unit(terms, results, length, to);
    } else {
      totals(terms, results, taken, recipe_->order, to);
    }
    const Watched grid = step(index).grid;
    Host::each(1, results, 1, [=](size_t /*row*/, size_t i) { to[i] = grid(to[i]); });
  }

 private:
  static Terms terms_in(const std::vector<double>& sums, size_t width, const Terms& like) {
    return {{.storage = Storage::numbers, .data = sums.data(), .pitch = static_cast<i64>(width), .step = 1},
            {},
            {},
            like.accumulator};
  }

  static Order after(Order order) {
    return {1, order.rest == Order::Rest::serial ? serial_run : 2, order.rest};
  }

  static void totals(const Terms& terms, size_t rows, size_t count, Order order, double* to) {
    if (order.rest == Order::Rest::halves && order.run == 2)
      order.lanes = std::max<size_t>(1, (count + 1) / 2);
    const size_t outputs = std::max<size_t>(1, pieces_of(count, order.lanes * order.run)) *
                           std::clamp<size_t>(count, 1, order.lanes);
    std::vector<double> level(outputs > 1 ? rows * outputs : 0);
    double* const sums = outputs > 1 ? level.data() : to;
    Host::each(rows, outputs, 4 * (1 + (count / outputs)), [=](size_t row, size_t output) {
      const size_t first = (output / order.lanes * order.lanes * order.run) + (output % order.lanes);
      const size_t end = std::min(count, first + (order.lanes * std::min(order.run, count)));
      double sum = 0;
      for (size_t i = first; i < end; i += order.lanes) sum = terms.added(sum, row, i);
      sums[(row * outputs) + output] = sum;
    });
    if (outputs > 1) totals(terms_in(level, outputs, terms), rows, outputs, after(order), to);
  }

  void through_unit(const Terms& terms, size_t rows, size_t count, double* to) const {
    const matmul::Unit unit = recipe_->unit.value();
    const size_t promotion = recipe_->promotion;
    const Watched grid{terms.factor_grid, overflowed_};
    Host::each(1, rows, 8 * count, [=](size_t /*one*/, size_t row) {
      to[row] = matmul::unit_sum(unit, count, promotion, [&](size_t i) {
        return std::pair(grid(terms.values(row, i)), grid(terms.factors.value()(row, i)));
      });
      if (!is_finite(to[row])) *grid.overflowed = true;
    });
  }

  // Runs of 2 give a work-efficient tree, and halves Kogge and Stone's. Terms from `taken` on are left out.
  static void prefixes(const Terms& terms, size_t rows, size_t count, size_t taken, Order order, double* to) {
    const size_t run = order.rest == Order::Rest::halves ? 1 : order.run;
    const size_t runs = pieces_of(count, run);
    std::vector<double> sums(rows * runs);
    Host::each(rows, runs, 4 * count / runs, [=, totals = sums.data()](size_t row, size_t task) {
      double sum = 0;
      for (size_t i = task * run; i < std::min(count, (task + 1) * run); ++i)
        to[(row * count) + i] = sum = i < taken ? terms.added(sum, row, i) : sum;
      totals[(row * runs) + task] = sum;
    });
    const Watched grid = terms.accumulator;
    for (size_t distance = 1; run == 1 && distance < count; distance *= 2) {
      Host::each(rows, count - distance, 2, [=, from = sums.data()](size_t row, size_t i) {
        to[(row * count) + i + distance] = grid(from[(row * count) + i] + from[(row * count) + i + distance]);
      });
      std::copy_n(to, sums.size(), sums.begin());
    }
    if (run == 1 || runs == 1) return;
    std::vector<double> offsets(sums.size());
    prefixes(terms_in(sums, runs, terms), rows, runs, runs, after(order), offsets.data());
    Host::each(rows, count - run, 2, [=, before = offsets.data()](size_t row, size_t i) {
      double& value = to[(row * count) + run + i];
      value = grid(before[(row * runs) + (i / run)] + value);
    });
  }

  const Sources* sources_;
  const Recipe* recipe_;
  std::atomic<bool>* overflowed_;
  std::vector<std::array<Grid, 2>> grids_;
};

}  // namespace

double portable_exp(double x) {
  if (!(magnitude(x) < 750)) return x < 0 ? 0 : x * infinity();
  const double k = rint(x * (1 / ln2_head));
  const double r = fma(-k, ln2_middle, x - (k * ln2_head));
  double series = 0;
  double coefficient = 1.0 / 6227020800;  // 1 / 13!
  for (int n = 13; n > 2; --n) {
    series = fma(series, r, coefficient);
    coefficient *= n;
  }
  const int half = static_cast<int>(k) / 2;
  return (1 + fma(r * r, fma(series, r, 0.5), r)) * power_of_two(half) *
         power_of_two(static_cast<int>(k) - half);
}

Followed follow(const Sources& sources, const Recipe& recipe, Demand demand) {
  Workspace<Host> workspace(sources);
  const Plan plan = plan_for(*sources.graph, {&demand, 1});
  std::atomic<bool> overflowed = false;
  Pass pass(workspace, plan, Following(sources, recipe, overflowed));
  pass.run();
  const double* const values = pass.results(demand).get();
  return {{values, values + demand.window.count}, overflowed};
}

}  // namespace ulplab::graph
