// The results of one algorithm on one problem, gathered into a row.
#pragma once

#include <map>

#include "experiments/measure/measured.hpp"
#include "experiments/sum/problem.hpp"
#include "kernels/sum/reducer.hpp"

namespace ulplab::sum {

class Runs {
 public:
  Runs(const Problem& problem, const Algorithm& algorithm, Format accumulator);

  void add(const Reduced& reduced);

  // Fills in the measures, the bounds and, after several runs, their spread.
  void finish(const Settings& settings, Row& row);

 private:
  // The result that uses most of its proven bound.
  struct Tightest {
    double share = -1;
    double limit = 0;
    double error = 0;
    u64 index = 0;

    void merge(const Tightest& other) {
      if (other.share > share) *this = other;
    }
  };

  struct Distinct {
    u64 runs = 0;
    double value = 0;  // For a scan, its last prefix.
    double signed_ulp = 0;
  };

  [[nodiscard]] double result_of(const Reduced& reduced) const;
  [[nodiscard]] Tightest against_bound(const Facts& facts, const Outcome& outcome, u64 index) const;
  void measure_results();
  void measure_prefixes(const Array& prefixes);

  [[nodiscard]] std::optional<BoundCheck> proven() const;
  [[nodiscard]] Json spread() const;

  const Problem* problem_;
  Algorithm algorithm_;
  Format accumulator_;
  Format format_;
  std::vector<double> results_;  // Of each run.
  Measured measured_;
  Tightest tightest_;
  std::map<u64, Distinct> seen_;  // By the result's bits, or the hash of the prefixes.
};

}  // namespace ulplab::sum
