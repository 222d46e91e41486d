// What one scheme and rule did to some tensors, and the row that says so.
#pragma once

#include "experiments/settings.hpp"
#include "kernels/quantize/survey.hpp"

namespace ulplab::quantize {

class Totals {
 public:
  Totals(const Scheme& its_scheme, ScaleRule its_rule) : scheme(its_scheme), rule(its_rule) {}

  void add(const std::string& name, const Extents& shape, const Census& census, BlockCounts counts,
           Losses losses);

  // Gives the row its counts, its figures and the user's bound. `by_tensor` lists the worst tensors too.
  void write(Row& row, const Settings& settings, bool by_tensor) const;

  Scheme scheme;
  ScaleRule rule;
  double seconds = 0;

 private:
  Losses losses_;           // For its counts.
  long double errors_ = 0;  // Its sums, in the unit of 1.
  long double values_ = 0;
  long double products_ = 0;
  long double bias_ = 0;
  BlockCounts counts_;
  u64 elements_ = 0;
  u64 blocks_ = 0;
  Json worst_;
  std::vector<std::pair<double, std::string>> tensors_;  // With their relative errors.
};

}  // namespace ulplab::quantize
