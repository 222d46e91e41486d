// numpy.linalg.solve. A system is one matrix with one right-hand side.
#include <mutex>
#include <set>

#include "experiments/judge/operation.hpp"
#include "experiments/judge/recipes.hpp"
#include "experiments/judge/sensitivity.hpp"
#include "experiments/lu/true_solution.hpp"
#include "experiments/measure/audit.hpp"
#include "kernels/lu/solver.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"
#include "reference/linear/solution.hpp"

namespace ulplab::judge {
namespace {

// The recipes' formulas, after the first, are the mistakes and then the other conforming strategies.
constexpr int unpivoted = 1;
constexpr int transposed = 2;
constexpr auto pivotings =
    std::to_array<std::string_view>({"partial", "none", "partial", "rook", "complete"});

class SolveProblem final : public Problem {
 public:
  explicit SolveProblem(const Question& question)
      : question_(&question), working_(question.input_format() == f64 ? f64 : f32) {
    const LabelledArray& a = question.inputs[0];
    const LabelledArray& b = question.inputs[1];
    const graph::View as = graph::View::dense(0, a.array.size() == 1 ? Extents{1, 1} : a.shape);
    const graph::View bs = graph::View::dense(1, b.shape.size() > 1 ? b.shape : Extents{b.shape[0], 1});
    n_ = bs.shape.end()[-2];
    columns_ = bs.shape.back();
    if (as.rank() < 2 || as.shape.back() != n_ || as.shape.end()[-2] != n_)
      refuse_shapes(a, b, "A must be square, with as many rows as B");
    lu::check_order(n_, f64);
    const Extents batch =
        common_shape(a, as.without(-1).without(-1).shape, b, bs.without(-1).without(-1).shape);
    as_ = as.without(-1).without(-1).broadcast(batch).value();
    bs_ = bs.without(-1).without(-1).broadcast(batch).value();
    shapes = {batch};
    bounds_recipes = false;  // It is that of partial pivoting alone.
    shapes[0].push_back(n_);
    if (b.shape.size() > 1) shapes[0].push_back(columns_);
    require_memory(count_of(shapes[0]) * 256, "the true solutions");
    for (const LabelledArray& input : question.inputs) {
      for (size_t i = 0; i < input.array.size(); ++i) {
        if (!is_finite(input.array[i]))
          throw InputError("{} has {} at index {}, and a linear system must be finite", input.label,
                           input.array[i], i);
      }
    }
    solutions_.resize(count_of(shapes[0]) / n_);
    parallel_for(solutions_.size(), 1, [&](size_t which) {
      const lu::System system = system_of(which, {.steps = {working_}});
      solutions_[which] = std::make_unique<reference::Solution>(system.a, system.b, question.settings.seed);
    });
    singular =
        std::ranges::any_of(solutions_, [&](const auto& solution) { return solution->facts().rank < n_; });
  }

  [[nodiscard]] std::vector<Part> parts(std::span<const size_t> /*outputs*/) const override {
    return {{{0, {0, count_of(shapes[0])}}}};
  }

  [[nodiscard]] Fineness fineness(const Part& /*part*/, Format /*format*/) const override {
    return Fineness::finest;
  }

  std::vector<Placed<DoubleDouble>> enclose(const Part& /*part*/, Fineness /*fineness*/) override {
    std::vector found{Placed<DoubleDouble>::for_host(count_of(shapes[0]))};
    const std::span<DoubleDouble> truth = found[0].values();
    errors_.resize(truth.size());
    const Decider decide = decider(0);
    parallel_for(solutions_.size() / columns_, 1, [&](size_t matrix) {
      const Sensitivity sensitivity(system_of(matrix * columns_, {}).a, n_);
      for (size_t which = matrix * columns_; which < (matrix + 1) * columns_; ++which) {
        std::vector<double> x(n_);
        for (size_t j = 0; j < n_; ++j) {
          const u64 index = index_of(which, j);
          truth[index] = precise_truth(
              [&](double got) { return decide(index, got, f64, reference::Depth::rounding); }, 0);
          x[j] = truth[index].high;
        }
        for (size_t j = 0; const Sensitivity::Errors errors : sensitivity.errors(working_, x))
          errors_[index_of(which, j++)] = errors;
      }
    });
    return found;
  }

  std::vector<graph::Scatter> scatter(const Model& /*model*/) override {
    std::vector<graph::Scatter> found;
    found.push_back({Placed<double>::for_host(errors_.size()), Placed<double>::for_host(errors_.size())});
    std::ranges::transform(errors_, found[0].spread.values().begin(), &Sensitivity::Errors::spread);
    std::ranges::transform(errors_, found[0].bound.values().begin(), &Sensitivity::Errors::bound);
    return found;
  }

  [[nodiscard]] double decision_cost(size_t /*output*/) const override { return 1; }

  [[nodiscard]] Decider decider(size_t /*output*/) const override {
    return [this](u64 index, double got, Format format, reference::Depth depth) {
      const size_t which = system_at(index);
      const std::scoped_lock lock(guards_.at(which % guards_.size()));
      reference::ComponentDecision found =
          solutions_[which]->decide(index / columns_ % n_, got, format, depth);
      return found.undecided ? std::nullopt : std::optional(std::move(found.decision));
    };
  }

  [[nodiscard]] Steps steps(size_t /*output*/) const override { return {}; }

  [[nodiscard]] std::vector<Recipe> recipes(size_t /*output*/, Format format,
                                            const Model& /*model*/) const override {
    const Traits traits{.input = question_->input_format(),
                        .output = format,
                        .working = working_,
                        .results = width_of(shapes[0]),
                        .rows = count_of(shapes[0]) / width_of(shapes[0]),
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

  [[nodiscard]] graph::Followed follow(const Recipe& recipe, Piece piece) const override {
    const lu::Strategy strategy = choose_from("strategy", pivotings.at(recipe.formula), lu::strategies);
    const std::vector<size_t> systems = systems_in(piece.window);
    graph::Followed followed{std::vector<double>(piece.window.count)};
    parallel_for(systems.size(), 1, [&](size_t k) {
      const lu::System system = system_of(systems[k], recipe);
      const lu::Solved solved = lu::host_solve({&system.a, &system.b, strategy});
      for (size_t j = 0; j < n_; ++j) {
        if (const u64 index = index_of(systems[k], j); piece.window.holds(index))
          followed.values[index - piece.window.first] = solved.iterates[0][j];
      }
    });
    return followed;
  }

  // Elimination does 16 multiply-adds in the time that a graph's recipe does one.
  [[nodiscard]] double recipe_cost(Piece piece) const override {
    const size_t each = 256 + (n_ * n_ * (n_ + 64) / 48);
    return static_cast<double>(systems_in(piece.window).size() * each);
  }

  [[nodiscard]] std::optional<double> condition(size_t /*output*/, u64 index) const override {
    return static_cast<double>(lu::one_norm(system_of(system_at(index), {})) *
                               solutions_[system_at(index)]->facts().inverse_norm);
  }

  // Where A is ill conditioned the limits are wide, but a sound residual is still small.
  [[nodiscard]] std::optional<BoundCheck> further_check(const Array& got) const override {
    std::vector<double> ratios(solutions_.size());
    const double u = larger(working_.unit_roundoff(), got.format().unit_roundoff());
    parallel_for(ratios.size(), 1, [&](size_t which) {
      Array x(f64, n_);
      for (size_t j = 0; j < n_; ++j) x.set(j, got[index_of(which, j)]);
      if (!std::ranges::all_of(x.values<double>(), [](double value) { return is_finite(value); })) return;
      const lu::System system = system_of(which, {});
      ratios[which] = lu::lapack_ratio(system, x, reference::residual(system.a, system.b, x), u);
    });
    BoundCheck check = lu::lapack_check(n_);
    check.observed = std::ranges::max(ratios);
    return check;
  }

 private:
  [[nodiscard]] u64 index_of(size_t which, size_t j) const {
    return (((which / columns_ * n_) + j) * columns_) + (which % columns_);
  }

  [[nodiscard]] size_t system_at(u64 index) const {
    return (index / columns_ / n_ * columns_) + (index % columns_);
  }

  [[nodiscard]] std::vector<size_t> systems_in(Window window) const {
    std::set<size_t> systems;
    for (u64 index = window.first; index < window.end(); ++index) systems.insert(system_at(index));
    return {systems.begin(), systems.end()};
  }

  [[nodiscard]] lu::System system_of(size_t which, const Recipe& recipe) const {
    const Grid own{question_->input_format(), false, recipe.flushes};
    const auto stored = [&](size_t input, u64 offset) {
      return recipe.inputs.value_or(Grid{})(own(question_->inputs[input].array[offset]));
    };
    lu::System system{Array(recipe.steps.format, n_ * n_), Array(recipe.steps.format, n_)};
    const u64 start = as_.address(which / columns_);
    for (size_t i = 0; i < n_; ++i) {
      system.b.set(i, stored(1, bs_.address(which / columns_) + (i * columns_) + (which % columns_)));
      for (size_t j = 0; j < n_; ++j)
        system.a.set((i * n_) + j,
                     stored(0, start + (recipe.formula == transposed ? (j * n_) + i : (i * n_) + j)));
    }
    return system;
  }

  const Question* question_;
  Format working_;
  size_t n_;
  size_t columns_;
  graph::View as_;  // Where each matrix of the batch starts.
  graph::View bs_;
  std::vector<Sensitivity::Errors> errors_;
  mutable std::array<std::mutex, 64> guards_;  // A solution refines itself as it decides.
  std::vector<std::unique_ptr<reference::Solution>> solutions_;
};

}  // namespace

Operation solve_operation() {
  const auto problem_for = [](const Question& question) -> std::unique_ptr<Problem> {
    if (question.choices.contains("operands") || question.choices.contains("accumulate"))
      throw InputError("`operands` and `accumulate` do not apply to solve");
    return std::make_unique<SolveProblem>(question);
  };
  return {"solve", {"A", "B"}, 2, Json::object(), problem_for};
}

}  // namespace ulplab::judge
