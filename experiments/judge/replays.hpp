// What the recipes give on some of a problem's lanes.
#pragma once

#include "experiments/judge/marks.hpp"
#include "experiments/judge/true_results.hpp"
#include "lab/numeric/screen.hpp"
#include "lab/vectors.hpp"

namespace ulplab::judge {

[[gnu::always_inline]] inline double error_from(const Known& known, Format format, double got) {
  return absolute_error(format, got, known.truth.high, known.truth.low);
}

// Its elements are the results of those lanes, one lane after another.
class Replays {
 public:
  // The lanes must ascend. It runs the honest recipes, and the rest when they are asked for.
  Replays(Problem& problem, const TrueResults& truth, std::span<const Recipe> recipes,
          std::vector<u64> lanes);

  // How many lanes one set of replays may take.
  static size_t most_lanes(const Problem& problem);

  [[nodiscard]] std::span<const u64> lanes() const { return lanes_; }
  [[nodiscard]] size_t size() const { return lanes_.size() * width_; }
  [[nodiscard]] u64 position(size_t k) const { return (lanes_[k / width_] * width_) + (k % width_); }

  // Calls visit(k, position) for the elements from `begin` to `end`.
  template <class Visit>
  void each(size_t begin, size_t end, const Visit& visit) const {
    vectorized([&] {
      for (size_t k = begin; k < end;) {
        const size_t stop = std::min(end, ((k / width_) + 1) * width_);
        for (u64 at = position(k); k < stop; ++k) visit(k, at++);
      }
    });
  }

  // The largest error of an honest recipe, at each element.
  [[nodiscard]] std::span<const double> reached() const { return reached_.values<double>(); }

  // An honest order can still overflow, or underflow in a narrow step, and then it sets no mark.
  [[nodiscard]] bool sets_mark(u64 position, double error) const {
    return is_finite(error) && error <= proven_error((*truth_)[position], truth_->format());
  }

  // In the output's format.
  std::shared_ptr<const Array> results(size_t recipe);

  static constexpr size_t chunk = 1 << 15;

 private:
  Problem* problem_;
  const TrueResults* truth_;
  std::span<const Recipe> recipes_;
  std::vector<u64> lanes_;
  size_t width_;
  Array scratch_;
  Array reached_;
  std::vector<std::shared_ptr<const Array>> kept_;
};

// Lanes at even spaces, with the last and those where rounding matters most.
std::vector<u64> sample_lanes(const Problem& problem, const TrueResults& truth);

}  // namespace ulplab::judge
