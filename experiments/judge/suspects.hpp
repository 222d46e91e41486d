// The user's own ideas of what a faulty kernel computes, each as a problem with the reference's results.
#pragma once

#include <deque>

#include "experiments/judge/causes/inquiry.hpp"
#include "experiments/judge/question.hpp"

namespace ulplab::judge {

class PosedSuspects {
 public:
  // It refuses one that does not fit the reference. The question's subjects must outlive it.
  PosedSuspects(const Options& options, const Question& question, const Problem& reference);

  std::vector<Suspect> suspects;

 private:
  void add(const std::string& name, const Options& own, const Question& question, const Problem& reference);

  std::deque<Setup> setups_;
  std::vector<std::unique_ptr<Problem>> problems_;
};

}  // namespace ulplab::judge
