// Outputs under test that share one evaluation of their reference.
#pragma once

#include <deque>

#include "experiments/judge/standing.hpp"

namespace ulplab::judge {

// Where a recipe is followed: the first and the last of boxes that are each quick.
struct Sampling {
  graph::Boxes boxes;
  std::vector<Window> windows;
  double cost;  // Of one box, in multiply-adds.
};

class Examination {
 public:
  // The subjects are the problem's outputs, in order, or some of them. All must outlive it.
  Examination(Problem& problem, std::span<const Subject> subjects, std::optional<Tolerance> given,
              const Model& demanded, const Settings& settings);

  // That of each subject. The first call also measures them.
  const std::vector<Standing>& standings(const Model& model);

  struct Findings {
    Sampling sampling;
    std::optional<Window> screening;  // Where it is tested for a systematic error.
    std::optional<Measured> measured;
    bool estimated = false;
    double budget = decision_budget;
  };
  [[nodiscard]] const Findings& findings(size_t subject) const { return findings_[subject]; }

 private:
  Problem* problem_;
  std::span<const Subject> subjects_;
  std::optional<Tolerance> given_;
  const Settings* settings_;
  std::vector<const Subject*> by_output_;
  std::vector<Part> parts_;
  std::vector<Truth> truths_;  // Of the last part.
  std::vector<Findings> findings_;
  std::deque<std::vector<Standing>> standings_;
};

}  // namespace ulplab::judge
