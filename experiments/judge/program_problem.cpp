#include "experiments/judge/program_problem.hpp"

#include <cmath>

#include "reference/program.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::judge {
namespace {

class ProgramProblem final : public Problem {
 public:
  ProgramProblem(Program program, std::vector<int> roots, Traits traits, const Device& device)
      : program_(std::move(program)),
        roots_(std::move(roots)),
        traits_(std::move(traits)),
        evaluator_(device.gpu ? gpu_evaluator(program_, *device.gpu) : host_evaluator(program_)) {
    lane_cost = program_.cost(roots_[0]);
    on_gpu = device.gpu.has_value();
  }

  void screen(Format output, std::span<Known> results) override {
    evaluator_->screen(roots_[0], honesty_for(traits_.input, output), results);
  }

  [[nodiscard]] Decider decider(size_t lane) const override {
    return std::bind_front(&reference::LaneTruth::decide,
                           std::make_shared<reference::LaneTruth>(program_, roots_[0], lane));
  }

  [[nodiscard]] std::vector<Recipe> recipes(Format output) const override {
    Traits traits = traits_;
    traits.output = output;
    return program_recipes(traits);
  }

  void replay(const Recipe& recipe, std::span<const u64> lanes, std::span<double> results) override {
    evaluator_->replay(roots_[recipe.formula], recipe, lanes, results);
  }

  [[nodiscard]] std::optional<double> condition(u64 position) const override {
    std::vector<int> sums = program_.needed(roots_[0]);
    std::erase_if(sums, [&](int index) { return program_.nodes[index].step < Program::Step::sum; });
    const Program::Node& node = program_.nodes[sums[0]];
    const Program::Node& terms = program_.nodes[node.a];
    if (sums.size() > 1 || terms.step != Program::Step::input) return std::nullopt;
    const size_t lane = position / placement.width;
    const size_t j = position % placement.width;
    ExactSum total;
    long double size = 0;
    for (size_t i = 0; i < (node.step == Program::Step::scan ? j + 1 : terms.width); ++i) {
      const double x = program_.tables[terms.table].at(lane, i);
      const double y = node.table < 0 ? 1 : program_.tables[node.table].at(lane, i, j);
      total.add_product(x, y);
      size += std::abs(static_cast<long double>(x) * y);
    }
    return size == 0 ? 1 : static_cast<double>(size / magnitude(total.rounded(f64)));
  }

 private:
  Program program_;
  std::vector<int> roots_;
  Traits traits_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace

std::unique_ptr<Problem> program_problem(Program program, std::vector<int> roots,
                                         std::vector<Mistake> mistakes, Placement placement,
                                         const Question& question) {
  Traits traits{.input = question.input_format(),
                .output = f64,
                .results = placement.width > 1 ? placement.width : placement.size(),
                .rows = placement.width > 1 && placement.inner == 1 ? placement.lanes() : 1,
                .mistakes = std::move(mistakes)};
  for (const int index : program.needed(roots[0])) {
    const Program::Node& node = program.nodes[index];
    if (node.step < Program::Step::sum) continue;
    if (!node.inner) traits.length = program.nodes[node.a].width;
    traits.products |= node.step == Program::Step::times;
    traits.scans |= node.step == Program::Step::scan;
  }
  auto problem = std::make_unique<ProgramProblem>(std::move(program), std::move(roots), std::move(traits),
                                                  question.settings.device);
  problem->placement = std::move(placement);
  return problem;
}

}  // namespace ulplab::judge
