#pragma once

#include "experiments/judge/operation.hpp"
#include "experiments/judge/recipes.hpp"

namespace ulplab::judge {

// The first root is the operation, and the others are its mistakes.
std::unique_ptr<Problem> program_problem(Program program, std::vector<int> roots,
                                         std::vector<Mistake> mistakes, Placement placement,
                                         const Question& question);

}  // namespace ulplab::judge
