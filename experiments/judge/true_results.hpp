// The true results of a problem, for an output in one format: screened, and decided by MPFR where that is not
// enough.
#pragma once

#include <map>

#include "experiments/judge/problem.hpp"
#include "experiments/settings.hpp"

namespace ulplab::judge {

class TrueResults {
 public:
  // Throws a MachineError if a sample of the screen lies outside its radius. Both must outlive it.
  TrueResults(Problem& problem, Format format, const Settings& settings);

  [[nodiscard]] const Placement& placement() const { return problem_->placement; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] u64 audited() const { return audited_; }
  const Known& operator[](u64 position) const { return known_[position]; }

  // Whether the radius is more than a negligible part of an ULP.
  [[nodiscard]] bool is_vague(const DoubleDouble& value) const {
    return value.radius > larger(0x1p-20 * ulp(format_, value.high), 4 * f64.min_subnormal());
  }

  std::optional<reference::Decision> decide(u64 position, double got, reference::Depth depth);

  // Calls visit(k, decider, j, cost) for each positions[k], which must ascend, until the work has reached a
  // fixed limit. Which ones it reaches does not depend on the threads.
  using Visit = std::function<void(size_t k, const Decider& decider, size_t j, u64& cost)>;
  void decide_each(std::span<const u64> positions, const Visit& visit);

 private:
  const Decider& kept_decider(size_t lane);
  void complete();
  void audit();

  Problem* problem_;
  Format format_;
  const Settings* settings_;
  Array storage_;
  std::span<Known> known_;
  std::map<size_t, Decider> kept_;  // A long lane's sums take a while.
  u64 audited_ = 0;
};

}  // namespace ulplab::judge
