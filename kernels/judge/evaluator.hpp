// A program on one device. Both devices give the same bits.
#pragma once

#include <memory>

#include "kernels/device/device.hpp"
#include "kernels/judge/recipe.hpp"
#include "lab/numeric/double_double.hpp"
#include "lab/program.hpp"

namespace ulplab::judge {

// A true value, and what rounding can make of it before the last rounding to the output's format.
struct Known {
  DoubleDouble truth;
  double typical = 0;  // The standard deviation of the error, if roundings were independent.
  double bound = 0;    // No order of summation errs by more, short of overflow.
};

// What an honest implementation may do.
struct Honesty {
  Format working = f32;
  double held = 0;          // The unit roundoff with which a step's result may be kept, if that is coarser,
  double factor = 0;        // and that of a computed factor of a product.
  bool truncating = false;  // Products may go through a tensor core.
};

class Evaluator {
 public:
  Evaluator() = default;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  // Every lane's results, one lane after another.
  virtual void screen(int root, const Honesty& honesty, std::span<Known> results) = 0;

  // Those of some lanes. The recipe's `result`, and what it leaves unwritten, are left to the caller.
  virtual void replay(int root, const Recipe& recipe, std::span<const u64> lanes,
                      std::span<double> results) = 0;
};

// The program must outlive it.
std::unique_ptr<Evaluator> host_evaluator(const Program& program);
std::unique_ptr<Evaluator> gpu_evaluator(const Program& program, const Gpu& gpu);

}  // namespace ulplab::judge
