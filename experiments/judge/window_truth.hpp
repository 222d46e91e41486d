// The truth of one window of an output under test, on the device that computed it.
#pragma once

#include "experiments/judge/problem.hpp"
#include "kernels/judge/resident.hpp"

namespace ulplab::judge {

struct Survey {
  Unsettled rule;
  std::vector<u64> open;  // Those that it chooses, ascending.
  bool vague = false;
  bool misrounded = false;  // Some element certainly is.
};

// Indices are the output's. A large truth stays on its GPU, and the host holds a few of its elements.
class Truth {
 public:
  // The subject must outlive it.
  Truth(graph::Window its_window, Placed<DoubleDouble> values, const Subject& subject);

  // One that is not held takes a copy from the GPU, which only the thread that uses the GPU may make.
  DoubleDouble operator[](u64 index) const {
    return resident_ ? from_gpu(index) : values_.data.get()[index - window.first];
  }

  // In the place of those that were held. They must ascend.
  void hold(std::vector<u64> indices);
  [[nodiscard]] u64 most_held() const { return window.count / 16; }

  // Each is taken unless its radius is larger.
  void improve(std::span<const u64> indices, std::span<const DoubleDouble> truths);

  // Both hold what they choose.
  Survey survey();
  std::vector<u64> reaching(Reaching choice);

  void move_to_host();

  // Its numbers are then taken as they are, with a radius of 0.
  void take_as_estimate();

  [[nodiscard]] Resident* resident() const { return resident_.get(); }  // Null on the host.
  [[nodiscard]] const Placed<DoubleDouble>& values() const { return values_; }
  [[nodiscard]] Pairs pairs() const;

  graph::Window window;
  bool estimated = false;  // No radius decides it.
  double effort = 1;       // The share of the budgets that its open elements deserve.

 private:
  [[nodiscard]] DoubleDouble from_gpu(u64 index) const;

  template <class Choice>
  Survey choose(Choice choice);

  Placed<DoubleDouble> values_;
  const Array* got_;
  std::unique_ptr<Resident> resident_;
  std::vector<u64> held_indices_;
  std::vector<DoubleDouble> held_;
};

}  // namespace ulplab::judge
