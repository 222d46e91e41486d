#include "experiments/judge/graph_problem.hpp"

#include <cmath>
#include <set>

#include "kernels/judge/group_sums.hpp"
#include "kernels/math/formula_screen.hpp"
#include "lab/memory.hpp"
#include "lab/numeric/ball_conversion.hpp"
#include "lab/parallel.hpp"
#include "reference/graph.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::judge {
namespace {

using graph::Kind;
using graph::Plan;

// An element of a step costs about as much as this many multiply-adds of a product (calibrated).
constexpr double element_work = 32;

// Beside the graph's own values, an output's element takes its truth twice, twelve replays' errors, its
// spread, its own error and its share of its limit.
constexpr double output_bytes = (2 * sizeof(DoubleDouble)) + ((graph::replay_count + 3) * sizeof(double));

// In double-double, over the host's (calibrated).
constexpr double gpu_speed = 100;

double work_of(const Plan& plan) { return plan.products + (element_work * plan.elements); }

DoubleDouble call_on_host(Real function, DoubleDouble a, DoubleDouble b, bool finest) {
  if (!finest) {
    const DoubleDouble value = double_double_of(math::host_ball(function, ball_of(a), ball_of(b)));
    if (value.known()) return value;
  }
  return reference::enclose(function, a, b);
}

class GraphProblem final : public Problem {
 public:
  GraphProblem(graph::Graph graph, Written written, const Question& question)
      : graph_(std::move(graph)),
        written_(std::move(written)),
        outputs_(written_.outputs),
        question_(&question),
        sources_{&graph_,
                 {},
                 call_on_host,
                 std::bind_front(&GraphProblem::opaque, this),
                 question.settings.seed,
                 // The rest is for the verdict's passes, and for blocks that are larger than their use.
                 question.choices.value("memory", default_memory) / 8 * 7} {
    written_.sources = &sources_;
    for (const LabelledArray& input : question.inputs) {
      written_.labels.push_back(input.label);
      sources_.inputs.push_back(&input.array);
      sources_.on_gpu.push_back(input.on_gpu);
    }
    if (const std::optional<Gpu>& gpu = question.settings.device.gpu)
      evaluator_ = gpu_evaluator(sources_, *gpu);
    on_gpu = evaluator_ != nullptr;
    if (!on_gpu) evaluator_ = host_evaluator(sources_);
  }

  [[nodiscard]] std::vector<Part> parts(std::span<const size_t> outputs) const override {
    Part all;
    for (const size_t output : outputs) all.push_back({output, {0, count_of(shapes[output])}});
    std::vector<Part> found;
    double work = 0;
    if (bytes_for(all) <= static_cast<double>(sources_.memory)) {
      found = {all};
      work = work_of(plan_of(all));
    } else {
      for (const size_t output : outputs) add_slices(output, found, work);
    }
    check_work(work);
    if (!on_gpu) require_memory(static_cast<u64>(bytes_for(found[0])), "the truth");
    return found;
  }

  [[nodiscard]] Fineness fineness(const Part& part, Format format) const override {
    const Plan plan = plan_of(part);
    const auto is_wide = [&](int index) { return graph_.nodes[index].narrowest && graph_.nodes[index].wide; };
    if (format == f64 || std::ranges::any_of(plan.order, is_wide)) return Fineness::finest;
    return work_of(plan) < 0x1p20 ? Fineness::fine : Fineness::quick;
  }

  // In double-double an elementwise step is worth 8 multiply-adds, and setting a step up 500 (calibrated).
  [[nodiscard]] double fine_work(const Part& part) const override {
    const Plan plan = plan_of(part);
    return (plan.products + (8 * plan.elements)) / (on_gpu ? gpu_speed : 1);
  }

  [[nodiscard]] double refining_work(size_t output) const override {
    const Plan plan = plan_of({{output, {0, 1}}});
    if (is_refined_on_gpu(output)) return plan.products / gpu_speed;
    return plan.products + (8 * plan.elements) + (500 * static_cast<double>(plan.order.size()));
  }

  [[nodiscard]] std::vector<DoubleDouble> refined(size_t output,
                                                  std::span<const u64> indices) const override {
    if (is_refined_on_gpu(output) && !indices.empty())
      return evaluator_->products_at(outputs_[output], indices);
    std::vector<DoubleDouble> found(indices.size());
    const auto piece = [&](size_t begin, size_t end) {
      const std::unique_ptr<graph::Evaluator> own = host_evaluator(sources_);
      for (size_t k = begin; k < end; ++k)
        found[k] = *own->enclose(demands_of({{output, {indices[k], 1}}}), Fineness::fine, nullptr)[0].data;
    };
    parallel_chunks(indices.size(), piece, 1 + (indices.size() / 64));
    return found;
  }

  std::vector<Placed<DoubleDouble>> enclose(const Part& part, Fineness fineness) override {
    part_ = part;
    const auto audit = [&](const graph::Node& node, auto operands, DoubleDouble claim) {
      if (reference::refutes(claim, node, operands))
        throw MachineError("MPFR contradicts step {} of the truth, so no figure is given",
                           &node - graph_.nodes.data());
      audited += static_cast<u64>(claim.known());
    };
    const bool first = seen_.emplace(part[0].output, fineness).second;
    return evaluator_->enclose(demands_of(part), fineness, first ? graph::Audit(audit) : nullptr);
  }

  std::vector<graph::Scatter> scatter(const Model& model) override {
    std::vector<u64> widths(part_.size());
    std::ranges::transform(part_, widths.begin(),
                           [&](Piece piece) { return width_of(shapes[piece.output]); });
    return evaluator_->scatter(model, widths);
  }

  // A witness may take a twentieth of a second, or as long as one evaluation on the host.
  [[nodiscard]] double decision_cost(size_t output) const override {
    const double cost = element_cost(graph_, outputs_[output]);
    const auto input = static_cast<double>(question_->inputs[0].array.size());
    return cost <= larger(0x1p16, input / 32) ? cost : infinity();
  }

  // Only an identity needs thousands of bits, and over many steps they would take minutes.
  [[nodiscard]] Decider decider(size_t output) const override {
    const double cost = decision_cost(output);
    if (!is_finite(cost)) return [](auto...) { return std::optional<reference::Decision>(); };
    return std::bind_front(
        &reference::ElementTruth::decide,
        std::make_shared<reference::ElementTruth>(graph_, sources_.inputs, cost < 0x1p10 ? 3072 : 384),
        outputs_[output]);
  }

  // A floor does if it is floor(x + 0.5). Another may be that of an exponent or a coordinate.
  [[nodiscard]] bool makes_codes(const graph::Node& node) const {
    const auto is_half = [&](const graph::View& view) {
      const graph::Node* own = &graph_.nodes[view.node];
      if (own->kind == Kind::scalar) own = &graph_.nodes[own->operands[0].node];
      return own->kind == Kind::constant && own->value.high == 0.5;
    };
    if (node.kind == Kind::call && is_one_of(node.function, Real::floor, Real::ceil, Real::trunc))
      return std::ranges::any_of(graph_.nodes[node.operands[0].node].operands, is_half);
    return is_quantiser(node.function) || is_one_of(node.function, Real::rint, Real::round);
  }

  [[nodiscard]] Steps steps(size_t output) const override {
    Steps found{.narrowest = graph_.nodes[outputs_[output]].narrowest};
    bool counts = false;
    std::set<int> blurred;  // By a narrow rounding.
    for (const int index : graph_.needed({&outputs_[output], 1})) {
      const graph::Node& node = graph_.nodes[index];
      counts |= node.kind == Kind::iota;
      found.picks |= counts && node.kind == Kind::largest && !node.type && !node.exact &&
                     !graph_.nodes[outputs_[output]].type;
      const graph::StepErrors eager = errors_of(graph_, node, {.eager = true});
      const graph::StepErrors fused = errors_of(graph_, node, {});
      if (eager.rounds && node.kind == Kind::product) {
        found.fp8_sums = (found.fp8_sums || !found.products) && fused.in_fp8_unit() &&
                         !fused.factors[0].rounded && !fused.factors[1].rounded;
        found.products = true;
      }
      found.wide_factors |= eager.rounds && node.kind == Kind::product && eager.unit_quantum == 0;
      found.narrow_factors |= fused.factors[0].rounded || fused.factors[1].rounded || fused.in_fp8_unit();
      found.sums |= eager.rounds && (is_accumulation(node.kind) || node.kind == Kind::scatter_add);
      found.narrow |= eager.narrows || eager.working != fused.working ||
                      (node.scaled && (eager.factors[0].rounded || eager.factors[1].rounded));
      if (eager.narrows || std::ranges::any_of(node.operands, [&](const graph::View& view) {
            return blurred.contains(view.node);
          }))
        blurred.insert(index);
      found.blurs_codes |= blurred.contains(index) && makes_codes(node);
      if (node.kind == Kind::opaque && std::ranges::count(found.opaque, node.text) == 0)
        found.opaque.push_back(node.text);
    }
    return found;
  }

  [[nodiscard]] const Written* written() const override { return &written_; }

  [[nodiscard]] std::vector<Recipe> recipes(size_t output, Format format, const Model& model) const override {
    const Steps all = steps(output);
    if (!all.opaque.empty()) return {};
    const u64 width = width_of(shapes[output]);
    Traits traits{.input = graph_.nodes[outputs_[output]].narrowest.value_or(f64),
                  .output = format,
                  .model = model,
                  .results = width,
                  .rows = count_of(shapes[output]) / width,
                  .products = all.products,
                  .stored_fp8 = all.products,
                  .narrow = all.narrow,
                  .mistakes = written_.mistakes};
    traits.unit = model.operands.value_or(traits.input);
    for (const int index : graph_.needed({&outputs_[output], 1})) {
      const graph::Node& node = graph_.nodes[index];
      const graph::StepErrors errors = errors_of(graph_, node, model.at_grade(false));
      if (errors.rounds && errors.working == f64) traits.working = f64;
      if (!errors.rounds || !is_accumulation(node.kind)) continue;
      if (!node.inner) traits.length = node.length();
      traits.scans |= node.kind == Kind::scan;
      if (node.kind != Kind::product) continue;
      const bool stored_fp8 = std::ranges::all_of(node.operands, [&](const graph::View& view) {
        return graph_.nodes[view.node].exact && graph_.nodes[view.node].type.value_or(f64).bits() == 8;
      });
      traits.stored_fp8 &= stored_fp8;
      traits.dequantises |= node.scaled && !stored_fp8;
      const bool as_stored = stored_fp8 && !model.operands && errors.unit_quantum > 0;
      if (!as_stored && !suits_unit(node, errors, traits.unit)) traits.unit.reset();
    }
    return graph_recipes(traits);
  }

  [[nodiscard]] graph::Followed follow(const Recipe& recipe, Piece piece) const override {
    const int node =
        recipe.formula == 0 ? outputs_[piece.output] : written_.mistakes[recipe.formula - 1].node;
    return graph::follow(sources_, recipe, {node, piece.window});
  }

  [[nodiscard]] double recipe_cost(Piece piece) const override {
    const Plan plan = plan_of({piece});
    return plan.products + plan.elements;
  }

  [[nodiscard]] std::optional<double> condition(size_t output, u64 index) const override {
    const graph::Node* node = &graph_.nodes[outputs_[output]];
    for (; node->kind == Kind::copy ||
           (node->kind == Kind::divide && !graph_.nodes[node->operands[1].node].narrowest);
         node = &graph_.nodes[node->operands[0].node])
      index = node->operands[0].address(index);
    if (!is_accumulation(node->kind) || !graph_.reads_inputs(*node)) return std::nullopt;
    const u64 terms = node->kind == Kind::scan ? (index % node->length()) + 1 : node->length();
    const u64 first = node->kind == Kind::scan ? index + 1 - terms : index * terms;
    const auto operand = [&](const graph::View& view) {
      return [&array = *sources_.inputs[graph_.nodes[view.node].index], start = view.address(first),
              step = view.strides.back()](i64 i) { return array[start + (i * step)]; };
    };
    const auto xs = operand(node->operands.front());
    const auto ys = operand(node->operands.back());
    ExactSum total;
    long double size = 0;
    for (i64 i = 0; std::cmp_less(i, terms); ++i) {
      const double y = node->kind == Kind::product ? ys(i) : 1;
      total.add_product(xs(i), y);
      size += std::abs(static_cast<long double>(xs(i)) * y);
    }
    return size == 0 ? 1 : static_cast<double>(size / magnitude(total.rounded(f64)));
  }

 private:
  [[nodiscard]] bool is_refined_on_gpu(size_t output) const {
    const graph::Node& node = graph_.nodes[outputs_[output]];
    return on_gpu && node.kind == Kind::product && graph_.reads_inputs(node);
  }

  [[nodiscard]] std::vector<graph::Demand> demands_of(const Part& part) const {
    std::vector<graph::Demand> demands(part.size());
    std::ranges::transform(part, demands.begin(),
                           [&](Piece piece) { return graph::Demand{outputs_[piece.output], piece.window}; });
    return demands;
  }

  [[nodiscard]] Plan plan_of(const Part& part) const { return plan_for(graph_, demands_of(part)); }

  [[nodiscard]] double bytes_for(const Part& part) const {
    double bytes = sizeof(DoubleDouble) * plan_of(part).peak;
    for (const Piece& piece : part) {
      // A segment has its sums on the machine, in its row there and on the host, and its replays' squares.
      const Segments segments(piece.window, width_of(shapes[piece.output]));
      bytes += (output_bytes * static_cast<double>(piece.window.count)) +
               (static_cast<double>(segments.count()) * 3.5 * sizeof(GroupSums));
    }
    return bytes;
  }

  void check_work(double work) const {
    const u64 limit = question_->choices.value("work_limit", on_gpu ? gpu_work_limit : host_work_limit);
    if (work > static_cast<double>(limit))
      throw InputError(
          "one evaluation of the reference takes about {:.2g} operations, and the limit is {:.2g}; "
          "judge a smaller case, or raise `work_limit`",
          work, static_cast<double>(limit));
  }

  // The largest slices that fit. What several of them need is computed for each.
  void add_slices(size_t output, std::vector<Part>& found, double& work) const {
    const auto budget = static_cast<double>(sources_.memory);
    double least = infinity();
    for (u64 most = count_of(shapes[output]); most > 0; most = most * 3 / 4) {
      const graph::Boxes boxes(shapes[output], most, graph::segment_size);
      const auto part = [&](u64 index) { return Part{{output, boxes[index]}}; };
      const double bytes = larger(bytes_for(part(0)), bytes_for(part(boxes.count() / 2)));
      least = smaller(least, bytes);
      if (bytes > budget) continue;
      check_work(work += work_of(plan_of(part(0))) * static_cast<double>(boxes.count()));
      for (u64 index = 0; index < boxes.count(); ++index) found.push_back(part(index));
      return;
    }
    throw InputError(
        "the smallest slice of the reference needs about {:.3g} bytes, and the limit is {:.3g}; "
        "judge a smaller case, or raise `memory`",
        least / 7 * 8, budget / 7 * 8);
  }

  // Whether a conforming kernel may give both factors to a tensor core of this format.
  [[nodiscard]] bool suits_unit(const graph::Node& node, const graph::StepErrors& errors,
                                graph::Type unit) const {
    const auto suits = [&](size_t k) {
      const graph::Node& operand = graph_.nodes[node.operands[k].node];
      return errors.factors.at(k).format == unit &&
             (errors.factors.at(k).rounded || (operand.type && graph::fits(*operand.type, unit.value())));
    };
    return errors.unit_quantum > 0 && suits(0) && suits(1);
  }

  [[nodiscard]] Array opaque(const graph::Node& node, std::span<const Tensor> operands) const {
    if (!question_->opaque) throw InputError("only PyTorch can evaluate {}", in_quotes(node.text));
    Array values = on_host(question_->opaque(node.index, operands)).values().in(f64);
    if (values.size() != node.size())
      throw InputError("{} gives a result of another size in f64, so the reference has no truth",
                       in_quotes(node.text));
    return values;
  }

  graph::Graph graph_;
  Written written_;
  std::span<const int> outputs_;
  const Question* question_;
  graph::Sources sources_;
  std::unique_ptr<graph::Evaluator> evaluator_;
  Part part_;
  std::set<std::pair<size_t, Fineness>> seen_;  // Only an output's first part is audited.
};

}  // namespace

std::unique_ptr<Problem> graph_problem(graph::Graph graph, Written written, const Question& question) {
  return std::make_unique<GraphProblem>(std::move(graph), std::move(written), question);
}

}  // namespace ulplab::judge
