// The truth of a part of the outputs under test, as well as it can be had, and their errors against it.
#pragma once

#include "experiments/judge/problem.hpp"
#include "experiments/judge/window_truth.hpp"
#include "experiments/measure/measured.hpp"

namespace ulplab::judge {

// One for each piece. `subjects` are by output.
std::vector<Truth> truths_of(Problem& problem, const Part& part, std::span<const Subject* const> subjects);

// `before` is of the parts so far. `budget` is MPFR's, in operations, and shrinks by what this takes.
Measured measure_part(const Problem& problem, const Subject& subject, Truth& truth, const Settings& settings,
                      const std::optional<Measured>& before, double& budget);

// For all of one output: some seconds on one core.
inline constexpr double decision_budget = 0x1p23;

}  // namespace ulplab::judge
