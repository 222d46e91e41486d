// numpy.linalg.solve. A lane is one right-hand side.
#include "experiments/judge/recipes.hpp"
#include "experiments/judge/sensitivity.hpp"
#include "experiments/judge/view.hpp"
#include "experiments/lu/true_solution.hpp"
#include "kernels/lu/solver.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab::judge {
namespace {

// The recipes' formulas, after the first, are the mistakes and then the other honest strategies.
constexpr int unpivoted = 1;
constexpr int transposed = 2;
constexpr auto pivotings =
    std::to_array<std::string_view>({"partial", "none", "partial", "rook", "complete"});

class SolveProblem final : public Problem {
 public:
  explicit SolveProblem(const Question& question)
      : question_(&question), working_(honesty_for(question.input_format(), f64).working) {
    const LabelledArray& a = question.inputs[0];
    const LabelledArray& b = question.inputs[1];
    View as(a.array.size() == 1 ? Extents{1, 1} : a.shape);
    View bs(b.shape);
    const View columns = b.shape.size() > 1 ? bs.take(-1) : View();
    along_b_ = bs.take(-1);
    n_ = along_b_.size();
    if (as.shape().size() < 2 || as.take(-1).size() != n_ || as.take(-1).size() != n_)
      refuse_shapes(a, b, "A must be square, with as many rows as B");
    lu::check_order(n_, f64);
    const View batch(common_shape(a, as, b, bs));
    placement = {batch.then(along_b_).then(columns).shape(), n_, columns.size()};
    require_memory(placement.size() * 256, "the true solutions");
    as_ = as.broadcast(batch.shape()).value();
    bs_ = bs.broadcast(batch.shape()).value().then(columns);
    lane_cost = 4096 + (n_ * n_ * (n_ + 64) / 16);
    for (const LabelledArray& input : question.inputs) {
      for (size_t i = 0; i < input.array.size(); ++i) {
        if (!is_finite(input.array[i]))
          throw InputError("{} has {} at index {}, and a linear system must be finite", input.label,
                           input.array[i], i);
      }
    }
    solutions_.resize(placement.lanes());
    parallel_for(solutions_.size(), 1, [&](size_t lane) {
      const lu::System system = system_of(lane, {.steps = {working_}});
      solutions_[lane] = std::make_unique<reference::Solution>(system.a, system.b, question.settings.seed);
    });
    singular =
        std::ranges::any_of(solutions_, [&](const auto& solution) { return solution->facts().rank < n_; });
  }

  void screen(Format /*output*/, std::span<Known> results) override {
    const u64 columns = placement.inner;
    parallel_for(placement.lanes() / columns, 1, [&](size_t matrix) {
      const Sensitivity sensitivity(system_of(matrix * columns, {}).a, n_);
      for (size_t lane = matrix * columns; lane < (matrix + 1) * columns; ++lane) {
        const Decider decide = decider(lane);
        u64 cost = 0;
        for (size_t j = 0; j < n_; ++j) results[(lane * n_) + j] = {precise_truth(decide, j, 0, cost)};
        sensitivity.estimate(working_, results.subspan(lane * n_, n_));
      }
    });
  }

  [[nodiscard]] Decider decider(size_t lane) const override {
    return [this, lane](size_t j, double got, Format format, reference::Depth depth, u64& /*cost*/) {
      reference::ComponentDecision found = solutions_[lane]->decide(j, got, format, depth);
      return found.undecided ? std::nullopt : std::optional(std::move(found.decision));
    };
  }

  [[nodiscard]] std::vector<Recipe> recipes(Format output) const override {
    const Traits traits{.input = question_->input_format(),
                        .output = output,
                        .results = n_,
                        .mistakes = {{"elimination without pivoting", false}, {"A transposed", true}}};
    std::vector<Recipe> recipes;
    for (int formula = 0; formula < std::ssize(pivotings); ++formula) {
      if (formula == unpivoted || formula == transposed) continue;
      recipes.push_back(
          plain_recipe(fmt::format("{} pivoting in {}", pivotings.at(formula), name_of(working_)), traits));
      recipes.back().formula = formula;
    }
    add_common_faults(traits, recipes);
    return recipes;
  }

  void replay(const Recipe& recipe, std::span<const u64> lanes, std::span<double> results) override {
    const lu::Strategy strategy = choose_from("strategy", pivotings.at(recipe.formula), lu::strategies);
    parallel_for(lanes.size(), 1, [&](size_t k) {
      const lu::System system = system_of(lanes[k], recipe);
      const lu::Solved solved = lu::host_solve({&system.a, &system.b, strategy});
      for (size_t j = 0; j < n_; ++j) results[(k * n_) + j] = solved.iterates[0][j];
    });
  }

  [[nodiscard]] std::optional<double> condition(u64 position) const override {
    return static_cast<double>(lu::one_norm(system_of(position / n_, {})) *
                               solutions_[position / n_]->facts().inverse_norm);
  }

  // Where A is ill conditioned the marks are wide, but an honest residual is still small.
  [[nodiscard]] std::optional<BoundCheck> further_check(const Array& got) const override {
    std::vector<double> ratios(placement.lanes());
    const double u = larger(working_.unit_roundoff(), got.format().unit_roundoff());
    parallel_for(ratios.size(), 1, [&](size_t lane) {
      Array x(f64, n_);
      for (size_t j = 0; j < n_; ++j) x.set(j, got[placement.index_of((lane * n_) + j)]);
      if (!std::ranges::all_of(x.values<double>(), [](double value) { return is_finite(value); })) return;
      const lu::System system = system_of(lane, {});
      ratios[lane] = lu::lapack_ratio(system, x, reference::residual(system.a, system.b, x), u);
    });
    BoundCheck check = lu::lapack_check(n_);
    check.observed = std::ranges::max(ratios);
    return check;
  }

 private:
  [[nodiscard]] lu::System system_of(size_t lane, const Recipe& recipe) const {
    const Grid own{question_->input_format(), false, recipe.flushes};
    const auto stored = [&](size_t input, u64 offset) {
      return recipe.inputs.value_or(Grid{})(own(question_->inputs[input].array[offset]));
    };
    lu::System system{Array(recipe.steps.format, n_ * n_), Array(recipe.steps.format, n_)};
    const u64 start = as_.offset(lane / placement.inner);
    for (size_t i = 0; i < n_; ++i) {
      system.b.set(i, stored(1, bs_.offset(lane) + along_b_.offset(i)));
      for (size_t j = 0; j < n_; ++j)
        system.a.set((i * n_) + j,
                     stored(0, start + (recipe.formula == transposed ? (j * n_) + i : (i * n_) + j)));
    }
    return system;
  }

  const Question* question_;
  Format working_;
  size_t n_;
  View as_;
  View bs_;
  View along_b_;
  std::vector<std::unique_ptr<reference::Solution>> solutions_;
};

}  // namespace

Operation solve_operation() {
  const auto problem_for = [](const Question& question) -> std::unique_ptr<Problem> {
    return std::make_unique<SolveProblem>(question);
  };
  return {"solve", {"A", "B"}, 2, Json::object(), problem_for};
}

}  // namespace ulplab::judge
