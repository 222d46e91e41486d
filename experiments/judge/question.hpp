// From the options to the problem that they state.
#pragma once

#include "experiments/judge/judge.hpp"

namespace ulplab::judge {

struct Setup {
  Question question;
  Provenance provenance;
  std::unique_ptr<Problem> problem;  // It refers to the question.
};

std::unique_ptr<Setup> set_up(const Options& options, const Settings& settings);

}  // namespace ulplab::judge
