// One operation on given inputs, as the judge sees it. Its results come in lanes of equal width, such as the
// rows of a softmax, and a position counts them lane by lane.
#pragma once

#include "experiments/input.hpp"
#include "kernels/judge/evaluator.hpp"
#include "reference/decision.hpp"

namespace ulplab::judge {

// In C order the result is outer by width by inner.
struct Placement {
  Extents shape;
  u64 width = 1;
  u64 inner = 1;

  [[nodiscard]] u64 size() const { return count_of(shape); }
  [[nodiscard]] u64 lanes() const { return size() / width; }

  [[nodiscard]] u64 position_of(u64 index) const {
    return inner == 1 ? index : transposed(index, width, inner);
  }
  [[nodiscard]] u64 index_of(u64 position) const {
    return inner == 1 ? position : transposed(position, inner, width);
  }

 private:
  static u64 transposed(u64 i, u64 rows, u64 columns) {
    const u64 within = i % (rows * columns);
    return i - within + (within % columns * rows) + (within / columns);
  }
};

// MPFR's judgement of result j of a lane, if it can reach one. `cost` grows by the work, in operations on
// intervals. One thread at a time may call it.
using Decider = std::function<std::optional<reference::Decision>(size_t j, double got, Format format,
                                                                 reference::Depth depth, u64& cost)>;

// To about 2^-39 of an ULP of binary64, or unknown. It is quicker if the guess is the nearest double.
DoubleDouble precise_truth(const Decider& decider, size_t j, double guess, u64& cost);

class Problem {
 public:
  Problem() = default;
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  virtual ~Problem() = default;

  // By position. A truth that it leaves unknown is taken from the decider.
  virtual void screen(Format output, std::span<Known> results) = 0;
  [[nodiscard]] virtual Decider decider(size_t lane) const = 0;

  // The first is honest, and the planted bugs are changes to it.
  [[nodiscard]] virtual std::vector<Recipe> recipes(Format output) const = 0;
  virtual void replay(const Recipe& recipe, std::span<const u64> lanes, std::span<double> results) = 0;

  // Of one result, where the operation has a usual one: sum |terms| / |sum|, or that of a matrix.
  [[nodiscard]] virtual std::optional<double> condition(u64 /*position*/) const { return std::nullopt; }

  // What an output must meet beside the marks.
  [[nodiscard]] virtual std::optional<BoundCheck> further_check(const Array& /*got*/) const {
    return std::nullopt;
  }

  Placement placement;
  u64 lane_cost = 1;  // Of a replay, in multiply-adds.
  bool on_gpu = false;
  bool signed_zeros = false;  // The sign of a zero result is defined.
  bool singular = false;      // There is no answer.
};

}  // namespace ulplab::judge
