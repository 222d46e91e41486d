// A formula of x, or of x and y, at each element. An honest implementation takes its steps as written.
#include "experiments/judge/recipes.hpp"
#include "experiments/judge/view.hpp"
#include "experiments/math/true_function.hpp"
#include "kernels/math/formula_screen.hpp"
#include "lab/names.hpp"
#include "lab/numeric/ball_arithmetic.hpp"
#include "lab/numeric/real.hpp"
#include "reference/formula/truth.hpp"

namespace ulplab::judge {
namespace {

DoubleDouble wide_of(Ball ball) {
  if (balls::is_exact(ball)) return {ball.head};
  const auto [low, high] = ball.tail;
  const double middle = (low + high) / 2;
  const double radius = larger(high - middle, middle - low);
  return is_finite(radius) ? normalised(ball.head, middle, radius + f64.min_subnormal())
                           : DoubleDouble::unknown();
}

// The error of one step, in units of roundoff.
struct Roundings {
  double arithmetic;
  double library;
};
constexpr Roundings usual_roundings{1, 4};
constexpr Roundings worst_roundings{5, 12};  // __fdividef, and lgammaf.

class MapProblem final : public Problem {
 public:
  explicit MapProblem(const Question& question)
      : question_(&question),
        truth_(math::read_reference(question.choices["ref"].get<std::string>()).formula),
        written_(math::read_reference(question.choices["ref"].get<std::string>(), true).formula) {
    const LabelledArray& x = question.inputs.front();
    const LabelledArray& y = question.inputs.back();
    if (std::cmp_not_equal(written_.arity(), question.inputs.size()))
      throw InputError(worded(written_.arity() == 2 ? "`ref` uses y, so map needs a second array"
                                                    : "`ref` does not use y, so map takes one array"));
    placement.shape = common_shape(x, View(x.shape), y, View(y.shape));
    xs_ = View(x.shape).broadcast(placement.shape).value().merged();
    ys_ = View(y.shape).broadcast(placement.shape).value().merged();
    lane_cost = 32 * written_.needed().size();
    signed_zeros = true;
  }

  void screen(Format output, std::span<Known> results) override {
    const Honesty honesty = honesty_for(question_->input_format(), output);
    const auto truth = math::host_balls(truth_);
    const auto usual = widened_balls(honesty, usual_roundings);
    const auto worst = widened_balls(honesty, worst_roundings);
    parallel_for(results.size(), 1024, [&](size_t i) {
      const DoubleDouble value = wide_of(truth(x(i), y(i)));
      const auto reach = [&](Ball ball) {
        const DoubleDouble all = wide_of(ball);
        return all.known() && value.known() ? value.distance(all.high) + all.radius : quiet_nan();
      };
      // The usual reach is a sum of bounds, which the margin need not widen again.
      results[i] = {value, reach(usual(x(i), y(i))) / 6, reach(worst(x(i), y(i)))};
    });
  }

  [[nodiscard]] Decider decider(size_t lane) const override {
    return [this, lane](size_t /*j*/, double got, Format format, reference::Depth depth, u64& cost) {
      u64 decisions = 0;
      auto decision =
          reference::decide({&truth_, truth_.root, x(lane), y(lane)}, got, format, depth, &decisions);
      cost += 4 * decisions;
      return decision;
    };
  }

  [[nodiscard]] std::vector<Recipe> recipes(Format output) const override {
    const Traits traits{.input = question_->input_format(), .output = output, .results = placement.size()};
    const Honesty honesty = honesty_for(traits.input, output);
    std::vector recipes{plain_recipe("each step rounded to " + name_of(honesty.working), traits)};
    for (const Format format : {f32, f16, bf16}) {
      if (format == honesty.working) continue;
      Recipe recipe = plain_recipe("each step rounded to " + name_of(format), traits);
      recipe.honest = honesty.held > 0 && format == traits.input;
      recipe.steps = {format};
      recipe.inputs = recipe.steps;
      recipes.push_back(std::move(recipe));
    }
    add_common_faults(traits, recipes);
    return recipes;
  }

  void replay(const Recipe& recipe, std::span<const u64> lanes, std::span<double> results) override {
    const Grid own{question_->input_format(), false, recipe.flushes};
    const auto stored = [&](double value) { return recipe.inputs.value_or(Grid{})(own(value)); };
    const auto steps = math::host_balls(written_, [&](int /*node*/, Ball ball) {
      const DoubleDouble value = wide_of(ball);
      // A value beyond binary64 has an interval with one end.
      const double beyond = ball.head + ball.tail.low + ball.tail.high;
      return balls::exact(recipe.steps(value.known() ? value.high : beyond));
    });
    parallel_for(lanes.size(), 1024,
                 [&](size_t k) { results[k] = steps(stored(x(lanes[k])), stored(y(lanes[k]))).head; });
  }

 private:
  [[nodiscard]] double x(size_t i) const { return question_->inputs.front().array[xs_.offset(i)]; }
  [[nodiscard]] double y(size_t i) const { return question_->inputs.back().array[ys_.offset(i)]; }

  // Encloses every value that the formula can take when each step errs by so much.
  [[nodiscard]] std::function<Ball(double, double)> widened_balls(Honesty honesty,
                                                                  Roundings roundings) const {
    const Grid kept{honesty.held > 0 ? question_->input_format() : honesty.working};
    return math::host_balls(written_, [this, honesty, roundings, kept](int index, Ball ball) {
      const Node& node = written_.nodes()[index];
      const bool call = node.op == Op::call && !shape_of(node.function).steps;
      const bool basic = is_arithmetic(node.function);
      const bool rounds = call || written_.constants[index];
      const bool fits = balls::is_exact(ball) && kept(ball.head) == ball.head;
      if (!rounds || balls::is_special(ball) || (fits && (!call || (basic && node.function != Real::divide))))
        return ball;
      const double size = magnitude(ball.head) + larger(magnitude(ball.tail.low), magnitude(ball.tail.high));
      const auto one = [&](Format format) {
        return (format.unit_roundoff() * size) + format.min_subnormal();
      };
      const double width =
          ((call && !basic ? roundings.library : roundings.arithmetic) * one(honesty.working)) +
          (honesty.held > 0 ? one(kept.format) : 0);
      return Ball{ball.head, {ball.tail.low - width, ball.tail.high + width}};
    });
  }

  const Question* question_;
  Formula truth_;
  Formula written_;
  View xs_;
  View ys_;
};

}  // namespace

Operation map_operation() {
  const auto problem_for = [](const Question& question) -> std::unique_ptr<Problem> {
    if (question.choices["ref"].is_null()) throw InputError("map needs the function, as in `ref='sqrt(x)'`");
    return std::make_unique<MapProblem>(question);
  };
  return {"map", {"X", "Y"}, 1, {{"ref", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
