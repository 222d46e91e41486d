#include "experiments/judge/examination.hpp"

#include "experiments/judge/causes/inquiry.hpp"

namespace ulplab::judge {
namespace {

// A box is as large as costs a few milliseconds, or twice as much as a single element.
Sampling sampling_of(const Problem& problem, size_t output) {
  const Extents& shape = problem.shapes[output];
  const double affordable = larger(0x1p18, 2 * problem.recipe_cost({output, {0, 1}}));
  for (u64 most = 1 << 14;; most /= 2) {
    const graph::Boxes boxes(shape, most);
    const double cost = problem.recipe_cost({output, boxes[0]});
    if (cost > affordable && most > 1) continue;
    std::vector windows{boxes[0]};
    // The last box may be short, and a fault that drops a tile needs the one before it too.
    const Window last = boxes[boxes.count() - 1];
    if (boxes.count() > 2 && last.count < windows[0].count) windows.push_back(boxes[boxes.count() - 2]);
    if (boxes.count() > 1) windows.push_back(last);
    return {boxes, windows, cost};
  }
}

}  // namespace

Examination::Examination(Problem& problem, std::span<const Subject> subjects, std::optional<Tolerance> given,
                         const Model& demanded, const Settings& settings)
    : problem_(&problem),
      subjects_(subjects),
      given_(given),
      settings_(&settings),
      by_output_(problem.shapes.size()) {
  std::vector<size_t> outputs;
  for (const Subject& subject : subjects) {
    by_output_[subject.output] = &subject;
    outputs.push_back(subject.output);
  }
  parts_ = problem.parts(outputs);
  for (const Subject& subject : subjects)
    findings_.push_back({sampling_of(problem, subject.output), screening_window(problem, subject, demanded)});
}

const std::vector<Standing>& Examination::standings(const Model& model) {
  for (const std::vector<Standing>& found : standings_) {
    if (found[0].model == model) return found;
  }
  const bool first = standings_.empty();
  std::vector<Standing>& found = standings_.emplace_back();
  for (const Subject& subject : subjects_) {
    const Findings& findings = findings_[found.size()];
    found.emplace_back(model, problem_->shapes[subject.output], given_, findings.sampling.boxes,
                       findings.sampling.windows);
    if (findings.screening) found.back().screened = {*findings.screening};
  }
  for (size_t done = 0; const Part& part : parts_) {
    settings_->progress(first ? "the truth" : "another grade",
                        static_cast<double>(done++) / static_cast<double>(parts_.size()));
    if (first || parts_.size() > 1) {
      truths_.clear();
      truths_ = truths_of(*problem_, part, by_output_);
    }
    const std::vector<graph::Scatter> scatters = problem_->scatter(model);
    for (size_t k = 0; k < part.size(); ++k) {
      const Subject& subject = *by_output_[part[k].output];
      const auto own = static_cast<size_t>(&subject - subjects_.data());
      found[own].add(truths_[k], scatters[k]);
      if (!first) continue;
      Findings& findings = findings_[own];
      const Measured measured =
          measure_part(*problem_, subject, truths_[k], *settings_, findings.measured, findings.budget);
      findings.estimated |= truths_[k].estimated;
      if (!findings.measured) {
        findings.measured = measured;
      } else {
        findings.measured->merge(measured);
      }
    }
  }
  return found;
}

}  // namespace ulplab::judge
