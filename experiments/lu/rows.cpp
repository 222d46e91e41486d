// From one system to its rows.
#include "experiments/lu/diagnosis.hpp"
#include "experiments/lu/lu.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"

namespace ulplab::lu {
namespace {

// A strategy that does not pivot promises no stability, so it is held to a bound only at the user's wish.
bool is_bound(const Strategy& strategy, bool named, bool alone) {
  return strategy.pivoting != Pivoting::none || alone || (strategy.butterfly && named);
}

Row empty_row(const TrueSolution& truth, const Strategy& strategy, const Options& options) {
  const System& system = truth.system();
  Row row{.subject = std::string(strategy.name),
          .format = system.a.format(),
          .named = !options.strategies.empty()};
  row.params = {{"n", system.n()}};
  row.params.update(system.provenance.params);
  if (strategy.pivoting == Pivoting::tournament)
    row.params.update({{"panel", panel_width}, {"match", match_rows}});
  if (options.refine > 0) row.params["refine"] = options.refine;
  for (const char* key : {"status", "step", "median_ulp", "forward_error", "backward_error",
                          "componentwise_backward_error", "lapack_ratio", "growth"}) {
    row.details[key] = nullptr;
  }
  row.details.update(truth.json());
  return row;
}

void write(const Attempt& attempt, Row& row) {
  const Course& course = attempt.course;
  const SolutionErrors& errors = attempt.errors;
  const bool multiplied = !course.multiplier.empty();
  row.details.update(
      {{"status", std::array{"solved", "zero_pivot", "overflow"}.at(static_cast<size_t>(course.status))},
       {"step", course.step ? Json(*course.step) : Json()},
       {"growth", figure(attempt.growth)},
       {"smallest_pivot", figure(course.smallest_pivot)},
       {"smallest_pivot_step", course.smallest_pivot_step},
       {"largest_multiplier", multiplied ? figure(course.multiplier.value) : Json()},
       {"largest_multiplier_step", multiplied ? Json(course.multiplier.index) : Json()},
       {"swaps", course.row_swaps + course.column_swaps},
       {"row_swaps", course.row_swaps},
       {"column_swaps", course.column_swaps},
       {"forward_error", figure(errors.forward)},
       {"backward_error", figure(errors.backward)},
       {"componentwise_backward_error", figure(errors.componentwise)},
       {"lapack_ratio", figure(errors.lapack_ratio)}});
  for (const Witness& component : errors.components) row.details["solution"].push_back(as_json(component));
  if (!errors.measured) return;
  errors.measured->write(row);
  row.details["median_ulp"] = figure(errors.measured->median_ulp);
}

void measure_iterates(const std::vector<Array>& iterates, const TrueSolution& truth, Attempt& attempt,
                      Row& row) {
  SolutionErrors& errors = attempt.errors;
  for (size_t step = 0; step < iterates.size(); ++step) {
    if (step == 0 || iterates[step].hash() != iterates[step - 1].hash())
      errors = truth.errors_of(iterates[step]);
    if (iterates.size() == 1) break;
    if (step == 0) attempt.first_forward = errors.forward;
    const std::optional<Witness> worst = errors.measured ? errors.measured->worst : std::nullopt;
    row.details["refinement"].push_back({{"max_ulp", worst ? figure(worst->outcome.ulp) : Json()},
                                         {"forward_error", figure(errors.forward)},
                                         {"lapack_ratio", figure(errors.lapack_ratio)}});
  }
  // Only a finite solution has a residual.
  if (is_nan(errors.lapack_ratio)) attempt.course.status = Status::overflow;
}

void set_bounds(Attempt& attempt, size_t n, const Settings& settings, Row& row) {
  const bool solved = attempt.course.status == Status::solved;
  row.bounds = attempt.errors.measured.value_or(Measured{}).bounds(settings, row, !solved);
  attempt.breaks_own_bound = row.verdict() == Verdict::fail;
  if (!row.bounds.empty()) return;
  BoundCheck& check = row.bounds.emplace_back(lapack_check(n));
  if (solved) check.observed = attempt.errors.lapack_ratio;
  check.settle(!solved || check.observed == check.limit);
}

void mark_singular(Row& row) {
  row.details["elimination"] = row.details["status"];
  row.details["status"] = "singular";
  if (!row.skipped) row.bounds = {none_of(1, "a solution needs full rank")};
}

Attempt run_strategy(const Task& task, const TrueSolution& truth, bool traced, const Device& device,
                     Row& row) {
  const Solved solved = device.gpu ? gpu_solve(task, *device.gpu) : host_solve(task);
  const Course course = course_of(solved);
  Attempt attempt{task.strategy, course, course.largest_in_u / truth.largest_entry()};
  if (!course.step) measure_iterates(solved.iterates, truth, attempt, row);
  write(attempt, row);
  row.seconds = solved.factor_seconds + solved.solve_seconds;
  row.details["factor_seconds"] = solved.factor_seconds;
  if (attempt.course.status == Status::solved)
    row.details["solution_hash"] = hash_text(solved.iterates.back().hash());
  if (traced && !task.strategy.library) {
    const Array& a = *task.a;
    row.details["trace"] =
        trace_of(task.strategy.butterfly ? butterflied(a, task.b->size(), task.key) : a.in(a.format()),
                 solved, course);
  }
  return attempt;
}

}  // namespace

void add_rows(const TrueSolution& truth, const Options& options, const Settings& settings, Record& record) {
  const System& system = truth.system();
  const std::vector<Strategy> chosen = choose_each("strategy", options.strategies, strategies);
  std::vector<Attempt> attempts;
  for (size_t done = 0; const Strategy& strategy : chosen) {
    settings.progress(strategy.name, static_cast<double>(done++) / static_cast<double>(chosen.size()));
    Row& row = record.rows.emplace_back(empty_row(truth, strategy, options));
    const Task task{&system.a, &system.b, strategy, options.refine, random_bits(settings.seed, 0)};
    if (settings.device.gpu) {
      row.skipped = gpu_obstacle(task, *settings.device.gpu);
    } else if (strategy.library) {
      row.skipped = "it needs a GPU";
    }
    if (!row.skipped) {
      Attempt& attempt =
          attempts.emplace_back(run_strategy(task, truth, options.trace, settings.device, row));
      if (is_bound(strategy, row.named, chosen.size() == 1)) set_bounds(attempt, system.n(), settings, row);
    }
    if (truth.singular()) mark_singular(row);
  }
  Diagnosis& diagnosis = record.diagnoses.emplace_back(diagnose(truth, std::move(attempts)));
  diagnosis.first_row = record.rows.size() - chosen.size();
  diagnosis.rows = chosen.size();
}

}  // namespace ulplab::lu
