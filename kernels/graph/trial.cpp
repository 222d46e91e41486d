#include "kernels/graph/trial.hpp"

#include "kernels/device/host_machine.hpp"
#include "kernels/graph/noisy.hpp"
#include "kernels/graph/spreads.hpp"

namespace ulplab::graph {
namespace {

using Host = HostMachine;

struct PlainStep {
  Kind kind;
  Real function;
  double constant;

  double operator()(double a, double b, double c, u64 /*address*/) const {
    return kind == Kind::constant ? constant : plain(kind, function, a, b, c);
  }
  [[nodiscard]] static double rounded(double value, double /*a*/, u64 /*address*/) { return value; }
};

struct PackPlain {
  void operator()(const Operand<double>& from, size_t row, size_t i, double* to) const { *to = from(row, i); }
};

struct Plain {
  using Number = double;

  const Sources* sources;

  [[nodiscard]] PlainStep step(int index) const {
    const Node& node = sources->graph->nodes[index];
    return {node.kind, node.function, node.value.high};
  }

  static bool on_host(Real function) { return !is_common(function); }

  [[nodiscard]] double call(Real function, double a, double b) const {
    return sources->call(function, {a}, {b}, false).high;
  }

  static const std::array<Grid, 2>* grids(const Node& /*input*/) { return nullptr; }

  static void accumulate(Pass<Host, Plain>& pass, int index, double* to) {
    const Node& node = pass.node_at(index);
    const size_t count = pass.window(index).count;
    const size_t length = node.length();
    if (node.kind == Kind::product) {
      std::copy_n(Factors(pass, index).multiplied(PackPlain(), PackPlain()).get(), count, to);
      return;
    }
    const Operand<double> terms = pass.rows_of(pass.operand(index, 0));
    const bool scans = node.kind == Kind::scan;
    Host::each(1, scans ? count / length : count, length, [=](size_t /*one*/, size_t row) {
      double sum = 0;
      for (size_t i = 0; i < length; ++i) to[scans ? (row * length) + i : row] = sum += terms(row, i);
    });
  }
};

bool is_read_in_place(const Node& node) { return node.kind == Kind::input || node.kind == Kind::iota; }

// Setting a step up is worth 1,000 elements, an element 16 multiply-adds of a product, and a function that
// the host must enclose 64 elements (calibrated).
double work_at(const Node& node, Window window) {
  const auto count = static_cast<double>(window.count);
  if (is_read_in_place(node)) return 0;
  if (node.kind == Kind::product) {
    const u64 factors =
        operand_in(node, 0, window).without(-2).size() + operand_in(node, 1, window).without(-3).size();
    return 1000 + static_cast<double>(factors) + (count * (1 + (static_cast<double>(node.length()) / 16)));
  }
  double each = node.kind == Kind::sum || node.kind == Kind::largest ? static_cast<double>(node.length()) : 1;
  if (node.kind == Kind::call) each = is_common(node.function) ? 4 : 64;
  const bool writes = node.kind == Kind::put || node.kind == Kind::scatter_add;
  return 1000 + (count * each) + (writes ? 4 * static_cast<double>(node.operands[1].size()) : 0);
}

// A move may read beyond what a copy in its place would.
Plan plan_of(const Variant& variant, Window window) {
  std::vector<Demand> demands{{variant.root, window}};
  const Plan first = plan_for(variant.graph, demands);
  for (const auto& [index, moved] : variant.moves) {
    if (is_read_in_place(variant.graph.nodes[moved.from.node])) continue;
    i64 low = std::numeric_limits<i64>::max();
    i64 high = -1;
    for (u64 k = first.windows[index].first; k < first.windows[index].end(); ++k) {
      if (const std::optional<u64> from = moved.move(k)) {
        low = std::min(low, moved.from.address(*from));
        high = std::max(high, moved.from.address(*from));
      }
    }
    if (high >= 0)
      demands.push_back({moved.from.node, {static_cast<u64>(low), static_cast<u64>(high - low) + 1}});
  }
  return demands.size() > 1 ? plan_for(variant.graph, demands) : first;
}

template <class Arithmetic>
void make_changes(Pass<Host, Arithmetic>& pass, const Variant& variant, int index, std::optional<u64> noise) {
  const Node& node = pass.node_at(index);
  const Window window = pass.window(index);
  Site site{window, {pass.results({index, window}).get(), window.count}, {}, noise};
  if (const auto found = variant.moves.find(index); found != variant.moves.end()) {
    const auto& [from, move] = found->second;
    const Node& source = pass.node_at(from.node);
    const Operand<double> all = pass.rows_of(View::dense(from.node, {source.size()}));
    for (u64 k = window.first; double& value : site.values) {
      const std::optional<u64> other = move(k++);
      const i64 address = other ? from.address(*other) : 0;
      value =
          other && (is_read_in_place(source) || pass.window(from.node).holds(address)) ? all(0, address) : 0;
    }
  }
  const auto [first, end] = variant.edits.equal_range(index);
  for (size_t k = 0; std::ranges::count(variant.added_again, index) > 0 && k < node.operands.size(); ++k)
    site.terms.at(k) = pass.rows_of(pass.operand(index, k));
  for (auto edit = first; edit != end; ++edit) edit->second(site);
}

}  // namespace

double trial_work(const Graph& graph, Demand demand) {
  const Plan plan = plan_for(graph, {&demand, 1});
  double work = 0;
  for (const int index : plan.order) work += work_at(graph.nodes[index], plan.windows[index]);
  return work;
}

Scatter scatter_of(std::span<const std::vector<double>> errors, u64 width) {
  const size_t count = errors[0].size();
  const size_t segments = count / width * pieces_of(width, segment_size);
  std::vector<double> all;
  for (const std::vector<double>& replay : errors) all.insert(all.end(), replay.begin(), replay.end());
  const Scatter found{Placed<double>::for_host(count), Placed<double>::for_host(count),
                      Placed<float>::for_host(segments * replay_count)};
  std::ranges::fill(found.bound.values(), infinity());
  Host::each(1, count, 4 * replay_count, FindSpreads{all.data(), count, found.spread.data.get()});
  Host::each(segments, replay_count, 4 * segment_size,
             SumSegments{all.data(), found.spread.data.get(), count, width, found.squares.data.get()});
  return found;
}

Trial::Trial(const Sources& sources, Demand demand, std::span<const int> others)
    : sources_(&sources),
      graph_(*sources.graph,
             [&] {
               std::vector<int> roots(others.begin(), others.end());
               roots.push_back(demand.node);
               return roots;
             }()),
      root_(graph_.spaced[demand.node]),
      window_(demand.window),
      plan_(plan_of(unchanged(), window_)),
      kept_(graph_.nodes.size()) {
  const Variant variant = unchanged();
  const Sources own = sources_of(variant);
  Workspace<Host> workspace(own);
  Pass pass(workspace, plan_, Plain{&own});
  pass.run([&](int index) {
    const double* const values = pass.results({index, plan_.windows[index]}).get();
    kept_[index].assign(values, values + plan_.windows[index].count);
  });
}

Sources Trial::sources_of(const Variant& variant) const {
  return {&variant.graph, sources_->inputs, sources_->call, {}, sources_->seed, sources_->memory};
}

double Trial::value_at(int node, u64 address) const {
  const Node& at = graph_.nodes[node];
  if (at.kind == Kind::iota) return static_cast<double>(address);
  if (at.kind == Kind::input) return (*sources_->inputs[at.index])[address];
  return plan_.windows[node].holds(address) ? kept_[node][address - plan_.windows[node].first] : quiet_nan();
}

Trial::Run Trial::run(const Variant& variant, double limit) const {
  const Plan plan = plan_of(variant, window_);
  const Sources own = sources_of(variant);
  Workspace<Host> workspace(own);
  Pass pass(workspace, plan, Plain{&own});
  std::vector<bool> differs(variant.graph.nodes.size());
  for (const int index : variant.rewritten) differs[index] = true;
  Run run{.work = static_cast<double>((32 * differs.size()) + (4 * window_.count))};
  for (const int index : plan.order) {
    const Node& node = variant.graph.nodes[index];
    const Window window = plan.windows[index];
    const Window kept = plan_.windows[index];
    for (const View& operand : node.operands) differs[index] = differs[index] || differs[operand.node];
    if (is_read_in_place(node)) continue;
    const bool edited = variant.edits.contains(index);
    if (differs[index] || !kept.holds(window.first) || window.end() > kept.end()) {
      run.work += work_at(node, window);
    } else {
      // Nothing writes to them but an edit, which is given a copy.
      const double* const values = &kept_[index][window.first - kept.first];
      Lease<double> given(Lease<double>(), const_cast<double*>(values));  // NOLINT(*-const-cast)
      if (edited) std::copy_n(values, window.count, (given = workspace.take<double>(window.count)).get());
      pass.give(index, given);
    }
    if (edited || variant.moves.contains(index)) run.work += 4 * static_cast<double>(window.count);
    differs[index] = differs[index] || edited;
  }
  for (const int index : variant.added_again)
    run.work += static_cast<double>(plan.windows[index].count * variant.graph.nodes[index].length());
  if (run.work > limit) return {};
  pass.run([&](int index) { make_changes(pass, variant, index, std::nullopt); });
  const double* const values = pass.results({variant.root, window_}).get();
  run.values.assign(values, values + window_.count);
  return run;
}

std::vector<double> Trial::replay(const Variant& variant, const Model& model, size_t number,
                                  std::span<const double> exact) const {
  const Plan plan = plan_of(variant, window_);
  const Sources own = sources_of(variant);
  const double gain = gain_for(variant.graph, plan, model);
  Workspace<Host> workspace(own);
  const Margins margins;
  KeptProducts products;
  Pass pass(workspace, plan, Noisy<Host>{&workspace, &plan, &model, number, gain, &margins, &products});
  const u64 key = random_bits(~own.seed, number);
  pass.run([&](int index) { make_changes(pass, variant, index, random_bits(key, index)); });
  const double* const values = pass.results({variant.root, window_}).get();
  std::vector<double> errors(exact.size());
  for (size_t i = 0; i < errors.size(); ++i)
    errors[i] = values[i] == exact[i] ? 0 : (values[i] - exact[i]) / gain;
  return errors;
}

}  // namespace ulplab::graph
