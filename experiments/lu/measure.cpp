// From one system to its rows.
#include "experiments/lu/factors.hpp"
#include "experiments/lu/judge.hpp"
#include "experiments/lu/lu.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"

namespace ulplab::lu {
namespace {

std::vector<Strategy> chosen_strategies(const std::vector<std::string>& names) {
  if (names.empty()) return {strategies.begin(), strategies.end()};
  std::vector<Strategy> chosen;
  for (const std::string& name : names) {
    if (std::ranges::count(chosen, name, &Strategy::name) == 0)
      chosen.push_back(choose_from("strategy", name, strategies));
  }
  return chosen;
}

// A strategy that does not pivot promises no stability, so it is held to a bound only at the user's wish.
bool is_bound(const Strategy& strategy, bool named, bool alone) {
  return strategy.pivoting != Pivoting::none || alone || (strategy.butterfly && named);
}

Row empty_row(const System& system, const Strategy& strategy, const Options& options, const Judge& judge) {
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
  row.details.update(judge.facts());
  return row;
}

void describe(const Course& course, const Judge& judge, Row& row) {
  const bool multiplied = !course.multiplier.empty();
  row.details.update(
      {{"status", std::array{"solved", "zero_pivot", "overflow"}.at(static_cast<size_t>(course.status))},
       {"step", course.step ? Json(*course.step) : Json()},
       {"growth", figure(course.largest_in_u / judge.largest_entry())},
       {"smallest_pivot", figure(course.smallest_pivot)},
       {"smallest_pivot_step", course.smallest_pivot_step},
       {"largest_multiplier", multiplied ? figure(course.multiplier.value) : Json()},
       {"largest_multiplier_step", multiplied ? Json(course.multiplier.index) : Json()},
       {"swaps", course.row_swaps + course.column_swaps},
       {"row_swaps", course.row_swaps},
       {"column_swaps", course.column_swaps}});
}

void judge_iterates(const std::vector<Array>& iterates, const Judge& judge, Row& row) {
  Json history = Json::array();
  for (size_t step = 0; iterates.size() > 1 && step < iterates.size(); ++step) {
    if (step > 0 && iterates[step].hash() == iterates[step - 1].hash()) {
      history.push_back(history.back());
      continue;
    }
    Row then = row;
    judge.judge(iterates[step], then);
    history.push_back({{"max_ulp", figure(then.max_ulp)},
                       {"forward_error", then.details["forward_error"]},
                       {"lapack_ratio", then.details["lapack_ratio"]}});
  }
  judge.judge(iterates.back(), row);
  if (!history.empty()) row.details["refinement"] = history;
  // Only a finite solution has a residual, and NaN's bits differ from device to device.
  if (row.details["lapack_ratio"].is_null()) {
    row.details["status"] = "overflow";
  } else {
    row.details["solution_hash"] = hash_text(iterates.back());
  }
}

void set_bounds(const System& system, const Settings& settings, Row& row) {
  const bool solved = row.details["status"] == "solved";
  row.bounds = settings.user_bounds();
  for (BoundCheck& check : row.bounds) {
    const bool in_ulp = check.measure == Measure::ulp;
    check.observed = in_ulp ? row.max_ulp : row.max_abs;
    check.settle(!solved || row.special_mismatches > 0, in_ulp && row.max_ulp_upper > check.limit);
  }
  if (!row.bounds.empty()) return;
  BoundCheck& check = row.bounds.emplace_back(lapack_check(system.n()));
  if (solved) check.observed = figure_value(row.details["lapack_ratio"]);
  check.settle(!solved || check.observed == check.limit);
}

void mark_singular(Row& row) {
  row.details["elimination"] = row.details["status"];
  row.details["status"] = "singular";
  if (row.skipped) return;
  row.bounds = {{.measure = Measure::violations, .source = "a solution needs full rank", .observed = 1}};
  row.bounds[0].settle();
}

void run_strategy(const Task& task, const Judge& judge, bool traced, const Device& device, Row& row) {
  const Solved solved = device.gpu ? gpu_solve(task, *device.gpu) : host_solve(task);
  const Course course = course_of(solved);
  describe(course, judge, row);
  row.seconds = solved.factor_seconds + solved.solve_seconds;
  row.details["factor_seconds"] = solved.factor_seconds;
  if (!course.step) judge_iterates(solved.iterates, judge, row);
  if (traced && !task.strategy.library) {
    const Array& a = *task.a;
    row.details["trace"] =
        trace_of(task.strategy.butterfly ? butterflied(a, task.b->size(), task.key) : a.in(a.format()),
                 solved, course);
  }
}

}  // namespace

std::vector<Row> measure(const System& system, const Judge& judge, const Options& options,
                         const Settings& settings) {
  const std::vector<Strategy> chosen = chosen_strategies(options.strategies);
  std::vector<Row> rows;
  for (const Strategy& strategy : chosen) {
    settings.progress(strategy.name, static_cast<double>(rows.size()) / static_cast<double>(chosen.size()));
    Row& row = rows.emplace_back(empty_row(system, strategy, options, judge));
    const Task task{&system.a, &system.b, strategy, options.refine, random_bits(settings.seed, 0)};
    if (settings.device.gpu) {
      row.skipped = gpu_obstacle(task, *settings.device.gpu);
    } else if (strategy.library) {
      row.skipped = "it needs a GPU";
    }
    if (!row.skipped) {
      run_strategy(task, judge, options.trace, settings.device, row);
      if (is_bound(strategy, row.named, chosen.size() == 1)) set_bounds(system, settings, row);
    }
    if (judge.singular()) mark_singular(row);
  }
  return rows;
}

}  // namespace ulplab::lu
