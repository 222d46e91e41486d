// A program's screen and its replays, written once for any Machine.
#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/device/machine.hpp"
#include "kernels/judge/replay_steps.hpp"
#include "kernels/judge/screen_steps.hpp"
#include "kernels/matmul/modes.hpp"
#include "lab/parallel.hpp"

namespace ulplab::judge {

template <class T>
Rows<const T> constant_rows(Rows<T> rows) {
  return {rows.values, rows.pitch, rows.step};
}

// What the screen and a replay share, for one batch of lanes.
template <Machine M>
struct Pass {
  const Program* program;
  const std::vector<Stored>* tables;
  Arena<M>* batch;
  const u64* lanes;
  size_t count;

  template <class T>
  [[nodiscard]] Rows<T> rows(size_t width) const {
    return {batch->template take<T>(count * width), width, width > 1 ? 1U : 0U};
  }

  [[nodiscard]] Stored table(int index) const {
    if (index < 0) return {};
    Stored stored = (*tables)[index];
    stored.lanes = lanes;
    return stored;
  }

  template <class From>
  [[nodiscard]] Rows<const double> largest(From from, size_t width) const {
    const size_t runs = pieces_of(width, Largest<From>::run);
    const Rows<double> tops = rows<double>(runs);
    M::each(count, runs, Largest<From>::run, Largest<From>{from, width, tops});
    return runs == 1 ? constant_rows(tops) : largest(constant_rows(tops), runs);
  }
};

template <Machine M>
class Screening {
 public:
  Screening(Pass<M> pass, Honesty honesty) : pass_(pass), honesty_(honesty) {}

  Rows<const Known> run(int root) {
    values_.resize(root + 1);
    weights_ = weights_of(root);
    const std::vector<int> order = pass_.program->needed(root);
    std::vector<Rows<Known>> results(root + 1);
    for (const int index : order) {
      const Program::Node& node = pass_.program->nodes[index];
      if (node.step == Program::Step::input) {
        values_[index].input = pass_.table(node.table);
        continue;
      }
      const Rows<Known> to = results[index] =
          overwrites(index, order) ? results[node.a] : pass_.template rows<Known>(node.width);
      evaluate(node, index == root ? 0 : honesty_.held, to);
      if (index == root && weights_ >= 0) {
        const Stored matrix = pass_.table(pass_.program->nodes[node.a].table);
        M::each(node.width, pass_.count, inexact_cost * matrix.length,
                AddSpread{values_[weights_], values_[node.b], matrix, node.width, to});
      }
      values_[index].computed = constant_rows(to);
    }
    return values_[root].computed;
  }

 private:
  // Whether an elementwise step is the last to read its first operand, and so can take its memory.
  [[nodiscard]] bool overwrites(int index, const std::vector<int>& order) const {
    const auto& nodes = pass_.program->nodes;
    const Program::Node& node = nodes[index];
    if (node.a < 0 || node.step >= Program::Step::shift || nodes[node.a].step == Program::Step::input)
      return false;
    return nodes[node.a].width == node.width && std::ranges::none_of(order, [&](int later) {
             return later > index && (nodes[later].a == node.a || nodes[later].b == node.a);
           });
  }

  // If the node is a weighted mean, the node of its computed weights.
  [[nodiscard]] int weights_of(int index) const {
    using enum Program::Step;
    const auto& nodes = pass_.program->nodes;
    if (nodes[index].step != divide) return -1;
    const Program::Node& above = nodes[nodes[index].a];
    const Program::Node& below = nodes[nodes[index].b];
    return above.step == times && below.step == sum && above.a == below.a && nodes[above.a].step != input
               ? above.a
               : -1;
  }

  void evaluate(const Program::Node& node, double held, Rows<Known> to) {
    using enum Program::Step;
    const StepInput a = node.a < 0 ? StepInput{} : values_[node.a];
    const size_t length = node.a < 0 ? 0 : pass_.program->nodes[node.a].width;
    if (node.step == shift || node.step == finite_shift) {
      M::each(pass_.count, 1, 1, TakeShift{pass_.largest(Heads{a}, length), node.step == finite_shift, to});
    } else if (node.step == scan) {
      const Terms terms = terms_of(node, held);
      const size_t runs = pieces_of(length, honest_run);
      const Rows<Total> before = pass_.template rows<Total>(runs);
      M::each(pass_.count, 1, 16 * runs, OffsetRuns{sum_runs<1>(node), terms, runs, before});
      constexpr size_t piece = M::is_host ? honest_run : 256;  // The prefixes that one task finds.
      M::each(pass_.count, pieces_of(length, piece), (length / runs) + (16 * std::min(length, piece)),
              Prefixes{a, constant_rows(before), terms, length, piece, to});
    } else if (node.step == sum || node.step == times) {
      node.width == 1 ? reduce<1>(node, held, to) : reduce<strip_width>(node, held, to);
    } else {
      const Format working = honesty_.working;
      M::each(pass_.count, node.width, 16,
              Propagate{node.step, node.constant, a, node.b < 0 ? StepInput{} : values_[node.b], to,
                        working.unit_roundoff(), working.min_subnormal(), held});
    }
  }

  [[nodiscard]] Terms terms_of(const Program::Node& node, double held) const {
    const auto& tables = pass_.program->tables;
    const Program::Node& operand = pass_.program->nodes[node.a];
    const double quantum = operand.step == Program::Step::input ? tables[operand.table].quantum : 0;
    const bool moderate =
        std::ranges::all_of(tables, [](const auto& table) { return table.largest < 0x1p200; });
    return {honesty_, held, node.table < 0 ? quantum : quantum * tables[node.table].quantum, node.table >= 0,
            moderate};
  }

  template <size_t W>
  Rows<const RunSums<W>> sum_runs(const Program::Node& node) {
    const StepInput a = values_[node.a];
    const size_t length = pass_.program->nodes[node.a].width;
    const size_t runs = pieces_of(length, honest_run);
    const size_t tasks = W == 1 ? runs : pieces_of(node.width, W) * runs;
    const auto to = pass_.template rows<RunSums<W>>(tasks);
    const Stored matrix = pass_.table(node.table);
    const double factor = node.table < 0 ? 0 : honesty_.factor;
    const double quantum = node.table < 0 ? 1 : pass_.program->tables[node.table].quantum;
    if (a.computed.values == nullptr) {
      M::each(tasks, pass_.count, length / runs * W,
              SumRuns<W, true>{a, matrix, quantum, 0, false, length, runs, to});
    } else {
      M::each(tasks, pass_.count, length / runs * W * (W > 1 ? inexact_cost : 1),
              SumRuns<W, false>{a, matrix, quantum, factor, node.a == weights_, length, runs, to});
    }
    return constant_rows(to);
  }

  template <size_t W>
  void reduce(const Program::Node& node, double held, Rows<Known> to) {
    const size_t length = pass_.program->nodes[node.a].width;
    const size_t runs = pieces_of(length, honest_run);
    M::each(pass_.count, node.width, 16 * runs,
            MergeRuns<W>{sum_runs<W>(node), terms_of(node, held), length, runs, to});
  }

  // A term that was computed, with its radius and errors, costs as much as this many inputs (calibrated).
  static constexpr size_t inexact_cost = 4;

  Pass<M> pass_;
  Honesty honesty_;
  int weights_ = -1;
  std::vector<StepInput> values_;
};

template <Machine M, class Accumulator>
class Replaying {
 public:
  Replaying(Pass<M> pass, const Recipe& recipe, Accumulator accumulator)
      : pass_(pass), recipe_(&recipe), accumulator_(accumulator) {}

  Rows<const double> run(int root) {
    values_.resize(root + 1);
    for (const int index : pass_.program->needed(root))
      values_[index] =
          evaluate(pass_.program->nodes[index], index == root ? recipe_->accumulator : recipe_->steps);
    return values_[root];
  }

 private:
  // One term of a chain waits for the last, and so takes as long as this many that do not (calibrated).
  static constexpr size_t link_cost = 8;

  Rows<const double> evaluate(const Program::Node& node, Grid grid) {
    using enum Program::Step;
    // A narrow accumulator does not make the last step narrow, nor a narrow step its constants.
    if (grid.format.bits() < 32 && (node.step == constant || grid.format != recipe_->steps.format))
      grid.format = recipe_->steps.format == f64 ? f64 : f32;
    Rows<const double> a = node.a < 0 ? Rows<const double>{} : values_[node.a];
    const size_t length = node.a < 0 ? 0 : pass_.program->nodes[node.a].width;
    const size_t taken = length - (node.inner ? 0 : std::min(length, recipe_->dropped));
    if (node.step == scan) return rounded(prefixes(a, length, taken, recipe_->order), node.width, grid);
    if (node.step == sum) return rounded(reduce<1>(a, {}, taken, 1), 1, grid);
    if (node.step == times) return rounded(product(node, a, length, taken), node.width, grid);
    if (node.step == shift || node.step == finite_shift) a = pass_.largest(a, length);
    if (node.step == shift) return a;
    const Rows<double> to = pass_.template rows<double>(node.width);
    if (node.step == input) {
      const Grid own{recipe_->flushes ? pass_.program->tables[node.table].format : f64, false,
                     recipe_->flushes};
      M::each(pass_.count, node.width, 1,
              Load{pass_.table(node.table), to, own, recipe_->inputs.value_or(Grid{})});
    } else {
      M::each(pass_.count, node.width, 2,
              Compute{node.step, node.constant, a, node.b < 0 ? a : values_[node.b], to, grid});
    }
    return constant_rows(to);
  }

  Rows<const double> rounded(Rows<const double> from, size_t width, Grid grid) {
    const Rows<double> to = pass_.template rows<double>(width);
    M::each(pass_.count, width, 1, Round{from, to, grid, {}});
    return constant_rows(to);
  }

  Rows<const double> product(const Program::Node& node, Rows<const double> a, size_t length, size_t taken) {
    if (recipe_->factors) a = rounded(a, length, *recipe_->factors);
    const Stored matrix = pass_.table(node.table);
    if (!recipe_->unit) {
      return node.width == 1 ? reduce<1>(a, matrix, taken, 1)
                             : reduce<strip_width>(a, matrix, taken, pieces_of(node.width, strip_width));
    }
    const Rows<double> to = pass_.template rows<double>(node.width);
    M::each(node.width, pass_.count, 4 * length,
            ThroughUnit{matmul::h100_unit(*recipe_->unit), a, matrix, node.width, to});
    return constant_rows(to);
  }

  template <size_t W>
  Rows<const double> reduce(Rows<const double> from, Stored matrix, size_t count, size_t strips) {
    Order order = recipe_->order;
    do {
      if (order.rest == Order::Rest::halves && order.run == 2)
        order.lanes = std::max<size_t>(1, (count + 1) / 2);
      const size_t outputs = std::max<size_t>(1, pieces_of(count, order.lanes * order.run)) *
                             std::clamp<size_t>(count, 1, order.lanes);
      const Rows<double> to = pass_.template rows<double>(strips * outputs * W);
      const auto level = [&]<bool Products>() {
        M::each(strips * outputs, pass_.count, 4 + (count / outputs * std::max(W, link_cost)),
                Level<Accumulator, W, Products>{accumulator_, from, matrix, recipe_->fused, count,
                                                order.lanes, order.run, outputs, to});
      };
      matrix.values != nullptr ? level.template operator()<true>() : level.template operator()<false>();
      from = constant_rows(to);
      count = outputs;
      matrix = {};
      order = {1, order.rest == Order::Rest::serial ? honest_run : 2, order.rest};
    } while (count > 1);
    return from;
  }

  // Runs of 2 give a work-efficient tree, and halves Kogge and Stone's.
  Rows<const double> prefixes(Rows<const double> from, size_t count, size_t taken, Order order) {
    Rows<double> to = pass_.template rows<double>(count);
    if (order.rest == Order::Rest::halves) {
      Rows<double> spare = pass_.template rows<double>(count);
      for (size_t distance = 1; distance < count; distance *= 2) {
        M::each(pass_.count, count, 1, AddShifted{from, distance, to, recipe_->accumulator});
        from = constant_rows(to);
        std::swap(to, spare);
      }
      return from;
    }
    const size_t runs = pieces_of(count, order.run);
    const Rows<double> totals = pass_.template rows<double>(runs);
    M::each(pass_.count, runs, count / runs * link_cost,
            ScanRuns<Accumulator>{accumulator_, from, count, taken, order.run, to, totals});
    if (runs > 1) {
      const Order rest{1, order.rest == Order::Rest::serial ? honest_run : 2, order.rest};
      M::each(
          pass_.count, count, 2,
          AddOffsets{prefixes(constant_rows(totals), runs, runs, rest), order.run, to, recipe_->accumulator});
    }
    return constant_rows(to);
  }

  Pass<M> pass_;
  const Recipe* recipe_;
  Accumulator accumulator_;
  std::vector<Rows<const double>> values_;
};

template <Machine M>
class Composed final : public Evaluator {
 public:
  explicit Composed(const Program& program) : program_(&program) {
    for (const Program::Table& table : program.tables) {
      tables_.push_back({kept_.place(std::span<const double>(table.values.values<double>())),
                         kept_.place(std::span(table.starts)), nullptr, table.length});
    }
  }

  void screen(int root, const Honesty& honesty, std::span<Known> results) override {
    std::vector<u64> lanes(results.size() / program_->nodes[root].width);
    std::iota(lanes.begin(), lanes.end(), 0);
    over(root, tables_, lanes, room(root, 2 * honest_run) * sizeof(Known), results,
         [&](Pass<M> pass) { return Screening<M>(pass, honesty).run(root); });
  }

  void replay(int root, const Recipe& recipe, std::span<const u64> lanes,
              std::span<double> results) override {
    const std::vector<Stored> tables = matrices_for(recipe);
    const auto run = [&]<class Accumulator>(Accumulator accumulator) {
      over(root, tables, lanes, room(root, recipe.order.run) * sizeof(double), results,
           [&](Pass<M> pass) { return Replaying<M, Accumulator>(pass, recipe, accumulator).run(root); });
    };
    const Grid grid = recipe.accumulator;
    if (grid.flushes || grid.format.bits() < 32) return run(Emulated{grid});
    grid.format == f64 ? run(Native<double>{}) : run(Native<float>{});
  }

 private:
  // About how many values one lane needs, if sums go in runs of this length.
  [[nodiscard]] size_t room(int root, size_t run) const {
    size_t values = 0;
    for (const int index : program_->needed(root)) {
      const Program::Node& node = program_->nodes[index];
      values += node.step == Program::Step::times
                    ? 2 * node.width * (16 + (program_->nodes[node.a].width / run))
                    : node.width;
    }
    return values;
  }

  template <class T, class Work>
  void over(int root, const std::vector<Stored>& tables, std::span<const u64> lanes, size_t room,
            std::span<T> results, const Work& work) {
    const size_t width = program_->nodes[root].width;
    // Each of the host's threads takes batches that fit its cache. Where those would be few, the threads
    // share each step.
    const size_t cache = size_t{room > (1 << 16) ? 8U : 1U} << 20;
    const size_t size = std::max<size_t>(1, (M::is_host ? cache : size_t{1} << 30) / room);
    const size_t batches = pieces_of(lanes.size(), size);
    const auto one = [&](size_t index, Arena<M>& batch) {
      const auto own = lanes.subspan(index * size, std::min(size, lanes.size() - (index * size)));
      batch.reset();
      const Pass<M> pass{program_, &tables, &batch, batch.place(own), own.size()};
      M::fetch(work(pass).values, results.subspan(index * size * width, own.size() * width));
    };
    if constexpr (M::is_host) {
      if (batches >= 2 * batches_.size())
        return parallel_for(batches, 1, [&](size_t index) { one(index, batches_[omp_get_thread_num()]); });
    }
    for (size_t index = 0; index < batches; ++index) one(index, batches_[0]);
  }

  // The tables, with the matrices rounded as the recipe has its inputs.
  std::vector<Stored> matrices_for(const Recipe& recipe) {
    std::vector<Stored> tables = tables_;
    rounded_.reset();
    for (const Program::Node& node : program_->nodes) {
      if (node.step != Program::Step::times || !(recipe.inputs || recipe.flushes)) continue;
      const Program::Table& table = program_->tables[node.table];
      auto* const copy = rounded_.template take<double>(table.values.size());
      const Grid own{recipe.flushes ? table.format : f64, false, recipe.flushes};
      M::each(1, table.values.size(), 1,
              Round{{tables_[node.table].values}, {copy}, own, recipe.inputs.value_or(Grid{})});
      tables[node.table].values = copy;
    }
    return tables;
  }

  const Program* program_;
  Arena<M> kept_;
  std::vector<Arena<M>> batches_ = std::vector<Arena<M>>(M::is_host ? omp_get_max_threads() : 1);
  Arena<M> rounded_;
  std::vector<Stored> tables_;
};

}  // namespace ulplab::judge
