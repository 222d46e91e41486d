// The evaluator, for the host and a GPU alike.
#pragma once

#include "kernels/graph/noisy.hpp"
#include "kernels/graph/spreads.hpp"

namespace ulplab::graph {

struct CopyTruths {
  const DoubleDouble* from;
  DoubleDouble* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const { to[i] = from[i]; }
};

struct FindDeviations {
  const DoubleDouble* truth;
  const double* replayed;
  double gain;
  double* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    to[i] = replayed[i] == truth[i].high && truth[i].low == 0 ? 0 : truth[i].below(replayed[i]) / gain;
  }
};

// The widened number holds every kernel's result, and need not be centred on the truth.
struct FindBounds {
  const DoubleDouble* truth;
  const DoubleDouble* widened;
  double* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    const double bound = widened[i].radius + magnitude(truth[i].below(widened[i].high) + widened[i].low);
    to[i] = is_nan(bound) ? infinity() : bound;
  }
};

// Some elements of a product.
struct ChosenProducts : EnclosingProduct {
  const u64* addresses;
  u64 first;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it is the same, of another row.
  [[nodiscard]] ULPLAB_HD Partial over(size_t row, size_t begin, size_t end) const {
    return EnclosingProduct::over(addresses[row] - first, begin, end);
  }
};

template <Machine M>
class MachineEvaluator final : public Evaluator {
 public:
  explicit MachineEvaluator(const Sources& sources, std::optional<int> gpu = {})
      : workspace_(sources), gpu_(gpu) {}

  std::vector<Placed<DoubleDouble>> enclose(std::span<const Demand> demands, Fineness fineness,
                                            const Audit& audit) override {
    truths_.clear();
    margins_.clear();
    demands_.assign(demands.begin(), demands.end());
    plan_ = plan_for(*workspace_.sources->graph, demands);
    Pass pass(workspace_, plan_, Enclosing<M>{&workspace_, &plan_, fineness, nullptr, &margins_});
    pass.run([&](int index) {
      if (audit) show(pass, index, audit);
    });
    std::vector<Placed<DoubleDouble>> found;
    for (const Demand& demand : demands) {
      // The caller may change its copy.
      const size_t count = demand.window.count;
      const Lease<DoubleDouble> copy = workspace_.template take<DoubleDouble>(count);
      M::each(1, count, 1, CopyTruths{truths_.emplace_back(pass.results(demand)).get(), copy.get()});
      found.push_back({copy, count, gpu_});
    }
    return found;
  }

  std::vector<DoubleDouble> products_at(int node, std::span<const u64> addresses) override {
    Pass pass(workspace_, plan_, Enclosing<M>{&workspace_, &plan_, Fineness::fine});
    const Lease<u64> chosen = workspace_.template take<u64>(addresses.size());
    const Lease<DoubleDouble> sums = workspace_.template take<DoubleDouble>(addresses.size());
    M::store(addresses, chosen.get());
    const ChosenProducts products{{pass.rows_of(pass.operand(node, 0)), pass.rows_of(pass.operand(node, 1))},
                                  chosen.get(),
                                  pass.window(node).first};
    fold_rows<false>(workspace_, products, {addresses.size(), pass.node_at(node).length(), 8 * fold_run},
                     sums.get());
    std::vector<DoubleDouble> found(addresses.size());
    M::fetch(sums.get(), std::span(found));
    return found;
  }

  std::vector<Scatter> scatter(const Model& model, std::span<const u64> widths) override {
    std::vector<Scatter> found;
    const std::vector<Lease<double>> deviations = replay(model);
    for (size_t d = 0; d < demands_.size(); ++d) {
      const size_t count = demands_[d].window.count;
      const size_t width = std::min<size_t>(widths[d], count);
      const size_t segments = count / width * pieces_of(width, segment_size);
      const Lease<double> spreads = workspace_.template take<double>(count);
      const Lease<float> squares = workspace_.template take<float>(segments * replay_count);
      M::each(1, count, 4 * replay_count, FindSpreads{deviations[d].get(), count, spreads.get()});
      M::each(segments, replay_count, 4 * segment_size,
              SumSegments{deviations[d].get(), spreads.get(), count, width, squares.get()});
      // The bounds take the place of the deviations.
      found.push_back(
          {{spreads, count, gpu_}, {deviations[d], count, gpu_}, {squares, segments * replay_count, gpu_}});
    }
    Pass pass(workspace_, plan_, Enclosing<M>{&workspace_, &plan_, Fineness::rough, &model});
    pass.run();
    for (size_t d = 0; d < demands_.size(); ++d) {
      const size_t count = demands_[d].window.count;
      M::each(1, count, 4,
              FindBounds{truths_[d].get(), pass.results(demands_[d]).get(), deviations[d].get()});
    }
    return found;
  }

 private:
  // For each demand, the errors of one replay after another.
  std::vector<Lease<double>> replay(const Model& model) {
    const double gain = gain_for(*workspace_.sources->graph, plan_, model);
    std::vector<Lease<double>> deviations(demands_.size());
    for (size_t d = 0; d < demands_.size(); ++d)
      deviations[d] = workspace_.template take<double>(demands_[d].window.count * replay_count);
    KeptProducts products;
    std::map<int, Lease<double>> exact;
    for (size_t k = 0; k < replay_count; ++k) {
      Pass pass(workspace_, plan_, Noisy<M>{&workspace_, &plan_, &model, k, gain, &margins_, &products});
      pass.shared = &exact;
      pass.run();
      for (size_t d = 0; d < demands_.size(); ++d) {
        const size_t count = demands_[d].window.count;
        M::each(1, count, 4,
                FindDeviations{truths_[d].get(), pass.results(demands_[d]).get(), gain,
                               deviations[d].get() + (k * count)});
      }
    }
    return deviations;
  }

  // A step that moves values has nothing to audit, and MPFR would take too long over a very long sum.
  void show(Pass<M, Enclosing<M>>& pass, int index, const Audit& audit) {
    constexpr u64 longest = 1 << 14;
    const Node& node = pass.node_at(index);
    const Window window = pass.window(index);
    if (!rounds(node.kind) || node.operands.empty() || node.kind == Kind::opaque ||
        node.kind == Kind::scatter_add)
      return;
    if (is_accumulation(node.kind) && node.length() > longest) return;
    const u64 address = window.first + (random_bits(workspace_.sources->seed, index) % window.count);
    std::vector<std::vector<DoubleDouble>> operands;
    for (size_t k = 0; k < node.operands.size(); ++k) {
      const u64 before = node.kind == Kind::scan ? address % node.length() : 0;
      operands.push_back(pass.on_host(operand_in(node, k, {address - before, before + 1})));
    }
    DoubleDouble result;
    M::fetch(pass.results({index, {address, 1}}).get(), std::span(&result, 1));
    audit(node, operands, result);
  }

  Workspace<M> workspace_;
  std::optional<int> gpu_;
  std::vector<Demand> demands_;
  Plan plan_;
  std::vector<Lease<DoubleDouble>> truths_;
  Margins margins_;
};

}  // namespace ulplab::graph
