// The true results of one lane of a program, in MPFR intervals.
#pragma once

#include <map>
#include <memory>

#include "lab/program.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

// It keeps the lane's sums from one result to the next. One thread at a time may use it.
class LaneTruth {
 public:
  // The program must outlive it.
  LaneTruth(const Program& program, int root, size_t lane);
  LaneTruth(const LaneTruth&) = delete;
  LaneTruth& operator=(const LaneTruth&) = delete;
  ~LaneTruth();

  // Nothing if no precision within reach settles the rounding. `cost` grows by the work, in operations on
  // intervals of 192 bits.
  std::optional<Decision> decide(size_t j, double got, Format format, Depth depth, u64& cost);

 private:
  class Evaluation;
  const Program* program_;
  int root_;
  size_t lane_;
  std::map<long, std::unique_ptr<Evaluation>> by_precision_;
};

}  // namespace ulplab::reference
