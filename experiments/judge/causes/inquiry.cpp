#include "experiments/judge/causes/inquiry.hpp"

#include <bit>
#include <deque>

#include "experiments/judge/limits.hpp"
#include "lab/text.hpp"

namespace ulplab::judge {
namespace {

// A passing verdict costs about 150 trials of the whole reference. The test adds up to a sixth to that, and a
// search four times as much. Their bounds are some milliseconds, and a quarter of a second or four seconds,
// of one core (calibrated).
struct Effort {
  double trials;
  double least;
  double most;
  u64 elements;    // In the window, at most, unless 16 rows have more.
  double changes;  // That the budget should leave room for.
};
constexpr Effort screening{24, 0x1p22, 0x1p26, 1 << 16, 24};
constexpr Effort searching{500, 0x1p25, 0x1p30, 1 << 13, 500};
constexpr Effort confirming{500, 0x1p25, 0x1p30, 1 << 17, 100};

double work_on(const Problem& problem, size_t output, Window window) {
  const Written& written = *problem.written();
  return trial_work(*written.sources->graph, {written.outputs[output], window});
}

double budget_of(const Problem& problem, size_t output, const Effort& effort) {
  const double whole = work_on(problem, output, {0, count_of(problem.shapes[output])});
  const double shared = effort.most / std::sqrt(static_cast<double>(problem.shapes.size()));
  return larger(effort.least, smaller(effort.trials * whole, shared));
}

// The largest that leave room for the changes, or that cost little more than one element. Nothing if even so
// the budget is not enough for a few.
std::optional<graph::Boxes> boxes_of(const Problem& problem, size_t output, const Effort& effort) {
  if (problem.written() == nullptr || !problem.steps(output).opaque.empty()) return std::nullopt;
  const double budget = budget_of(problem, output, effort);
  const double least = work_on(problem, output, {0, 1});
  if (least > budget / std::sqrt(effort.changes) * 2) return std::nullopt;
  // A power of two of rows cuts no tile.
  const u64 width = width_of(problem.shapes[output]);
  const u64 elements = std::max(effort.elements, std::min(16 * width, screening.elements));
  const u64 whole = count_of(problem.shapes[output]);
  for (u64 most = std::min(whole, elements);; most = most > width ? most - 1 : most / 2) {
    if (most < whole && most > width) most = std::bit_floor(most / width) * width;
    const graph::Boxes boxes(problem.shapes[output], most);
    if (most == 1 || work_on(problem, output, boxes[0]) <= larger(budget / effort.changes, 2 * least))
      return boxes;
  }
}

// Each runs in the place of the reference.
struct SuspectChanges {
  SuspectChanges(std::span<const Suspect> suspects, size_t output, Window window) {
    for (const auto& [name, problem] : suspects) {
      const Written& written = *problem->written();
      Change& change = changes.emplace_back(
          fixed("suspect", 0, 0, "the reference were " + in_quotes(name), [](Variant& /*same*/) {}));
      change.trial = &trials.emplace_back(*written.sources, graph::Demand{written.outputs[output], window},
                                          std::span<const int>());
    }
  }

  std::deque<graph::Trial> trials;
  Changes changes;
};

}  // namespace

// Only narrow roundings leave room for one. Without them each element's own limit is the sharper test, and a
// narrow accumulator that is declared has a bias of its own.
std::optional<Window> screening_window(const Problem& problem, const Subject& subject, const Model& model) {
  const Steps steps = problem.steps(subject.output);
  const bool has_room =
      (steps.narrow && model.eager) || steps.narrow_factors || (steps.products && model.operands);
  if (!has_room || model.accumulate.value_or(f32).bits() < 32) return std::nullopt;
  const std::optional<graph::Boxes> boxes = boxes_of(problem, subject.output, screening);
  if (!boxes) return std::nullopt;
  // The last rows of a causal attention have the most keys, and the last box may be short.
  const Window last = (*boxes)[boxes->count() - 1];
  return 2 * last.count > (*boxes)[0].count ? last : (*boxes)[boxes->count() - 2];
}

const Screened& Inquiry::screen(Window window, std::span<const Known> known) {
  const size_t output = subject_->output;
  Sample sample(*problem_->written(), *subject_, problem_->shapes[output], window, model_);
  std::vector<double> spreads(known.size());
  std::ranges::transform(known, spreads.begin(), &Known::spread);
  sample.take_spreads(spreads);
  screened_window_ = window;
  return screened_ = judge::screen(sample, budget_of(*problem_, output, screening),
                                   SuspectChanges(suspects_, output, window).changes);
}

bool Inquiry::follows_as_written() const {
  constexpr double least_gain = 8;  // In the sum of squares,
  constexpr size_t least_run = 32;  // of each row, or of so many elements.
  constexpr u64 most_boxes = 32;
  const std::optional<graph::Boxes> boxes = boxes_of(*problem_, subject_->output, searching);
  if (!boxes) return false;
  const u64 count = std::min(boxes->count(), most_boxes);
  for (u64 k = 0; k < count; ++k) {
    const Window box = (*boxes)[k * (boxes->count() - 1) / std::max<u64>(count - 1, 1)];
    Sample sample(*problem_->written(), *subject_, problem_->shapes[subject_->output], box, model_);
    sample.run_replays();
    const std::vector<double> written =
        Runner(sample, infinity()).values(fixed("", 0, 0, "", [](Variant& /*same*/) {}), {}, true);
    if (least_gain * sample.misfit(written, false) > sample.misfit(sample.truth, false)) return false;
    // A row in which no code flips is as near to the truth, so it may miss by an eighth of its noise.
    const size_t run = std::max(sample.width(), least_run);
    for (size_t first = 0; first + run <= sample.size(); first += run) {
      double misfit = 0;
      for (size_t i = first; i < first + run; ++i) misfit += sample.misfit(i, written[i]);
      if (least_gain * misfit > static_cast<double>(run)) return false;
    }
  }
  return true;
}

bool Inquiry::fails_by_far(u64 index) const {
  // In spreads, of a quarter of the elements. A group of many may have an RMS of 2, or one element's limit if
  // all its errors have one cause.
  const double far = chance_factor(count_of(problem_->shapes[subject_->output]));
  const std::optional<graph::Boxes> boxes = boxes_of(*problem_, subject_->output, searching);
  if (!boxes) return false;
  Sample sample(*problem_->written(), *subject_, problem_->shapes[subject_->output], boxes->holding(index),
                model_);
  sample.run_replays();
  size_t beyond = 0;
  for (size_t i = 0; i < sample.size(); ++i)
    beyond += static_cast<size_t>(sample.misfit(i, sample.truth[i]) > far * far);
  return 4 * beyond > sample.size();
}

std::optional<Json> Inquiry::causes(std::span<const u64> worst) const {
  const size_t output = subject_->output;
  const std::optional<graph::Boxes> boxes = boxes_of(*problem_, output, searching);
  if (!boxes) return std::nullopt;
  const Window window = screened_.drifts.empty() ? boxes->holding(worst[0]) : screened_window_;
  Sample sample(*problem_->written(), *subject_, problem_->shapes[output], window, model_);
  sample.run_replays();
  sample.worst = worst;
  const Window wider = boxes_of(*problem_, output, confirming).value().holding(window.first);
  const SuspectChanges suspects(suspects_, output, window);
  const std::vector<Candidate> found =
      search(sample, wider, budget_of(*problem_, output, searching), suspects.changes, screened_.drifts);
  Json causes = Json::array();
  for (const Candidate& candidate : found) causes.push_back(cause_json(sample, candidate));
  // The first is tried on more of the output, where it may or may not hold.
  if (found.empty() || found[0].local || found[0].parameters.size() > 1 || wider.count <= window.count)
    return causes;
  const Sample larger_sample(*problem_->written(), *subject_, problem_->shapes[output], wider, model_);
  const SuspectChanges there(suspects_, output, wider);
  Candidate first = found[0];
  for (const Change& change : there.changes)
    first.change = change.text == first.change.text ? change : first.change;
  Runner runner(larger_sample, infinity());
  runner.limits_range = sample.has_wrong_specials;
  if (passes_under(runner, first, runner.values(first.change, first.parameters)))
    causes[0]["elements"] = wider.count;
  return causes;
}

}  // namespace ulplab::judge
