// A change with its parameters, as it is fitted to a sample and put to the test.
#pragma once

#include <atomic>

#include "experiments/judge/causes/sample.hpp"

namespace ulplab::judge {

struct Candidate {
  Change change;
  bool local = false;  // It is made only in the part that fails.
  std::vector<double> parameters;
  std::vector<double> doubts;  // Of each parameter.
  bool is_notable = false;     // Its parameter is one that was expected, so it had no freedom to fit.
  double misfit = infinity();
  double conceded = 0;  // The part of it that comes of taking a simpler parameter.
  double explained = 0;
  bool refuted = false;

  [[nodiscard]] double length() const { return change.length + (local ? 2 : 0); }
};

// Runs changes on a sample, from any thread, and counts the work.
class Runner {
 public:
  // No one run may take over `limit`.
  Runner(const Sample& its_sample, double limit) : sample(&its_sample), limit_(limit) {}

  [[nodiscard]] const graph::Trial& trial_of(const Change& change) const {
    return change.trial != nullptr ? *change.trial : sample->trial;
  }
  [[nodiscard]] Variant variant_of(const Change& change, Values parameters) const;

  // Nothing if it would take too long. `as_written` also rounds each step as the reference has it. A row
  // that a changed mask hides whole, on which libraries differ, takes its values from `hidden`, or else the
  // output.
  std::vector<double> values(const Change& change, Values parameters, bool as_written = false,
                             Values hidden = {});

  // What the change adds to the truth; or with a parameter, its derivative by that.
  std::vector<double> direction(const Change& change);

  // Calls visit(k) for the first of so many changes, on all threads, until the work reaches the budget. Gives
  // how many those were, which does not depend on the threads.
  size_t in_batches(size_t count, double budget, const std::function<void(size_t)>& visit) const;

  [[nodiscard]] double work() const { return static_cast<double>(work_); }

  const Sample* sample;

  bool limits_range = false;  // Each step then overflows where its working format does.

 private:
  double limit_;
  std::atomic<u64> work_ = 0;
};

// Whether the second misfit is no worse than the first but by chance, where the truth has `before`.
bool fits_alike(double best, double other, double before);

// Finds the parameters that fit best, takes the simplest number that fits as well, and settles the text.
void fit(Runner& runner, Candidate& candidate);

// Whether the sample passes the limits of the changed reference, whose values these are.
bool passes_under(const Runner& runner, const Candidate& candidate, Values values);

}  // namespace ulplab::judge
