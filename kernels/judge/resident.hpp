// A window of an output whose truth stays on the GPU. Only tallies and chosen elements come back.
#pragma once

#include "kernels/judge/limit_pass.hpp"
#include "lab/tallied.hpp"

namespace ulplab::judge {

struct LimitFindings {
  ElementCounts counts;
  std::array<Envelope, series_count> envelopes;
  WindowSums sums;
  Placed<double> shares;  // Of each element that is beyond its limit, and 0 of the rest. Empty if none is.
};

// Indices are the output's.
class Resident {
 public:
  Resident() = default;
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  virtual ~Resident() = default;

  // Their memory is the GPU's.
  [[nodiscard]] virtual Pairs pairs() const = 0;

  virtual std::vector<DoubleDouble> at(std::span<const u64> indices) = 0;
  virtual void set(std::span<const u64> indices, std::span<const DoubleDouble> truths) = 0;

  virtual std::vector<Marks> mark(Unsettled choice) = 0;
  virtual std::vector<Marks> mark(Reaching choice) = 0;

  // The pass of the measuring loop. Nothing if more than `most_open` are open. Only a window that starts at 0
  // may ask for `errors`.
  virtual std::optional<Tallied> tally(Demands demands, u64 most_open, std::span<double> errors) = 0;

  virtual LimitFindings hold_to_limits(const LimitPass& pass, std::optional<Tolerance> given) = 0;
};

// `got` is on the host and whole. `there` is the same on the GPU, if it is there already.
std::unique_ptr<Resident> gpu_resident(const Placed<DoubleDouble>& truth, graph::Window window,
                                       const Array& got, const std::byte* there);

}  // namespace ulplab::judge
