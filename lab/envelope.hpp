// Tolerances in the sense of torch.testing.assert_close, |got - truth| <= atol + rtol |truth|, and the little
// that must be kept of an array's errors to choose one.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "ulplab/detail/portable.hpp"

namespace ulplab {

struct Tolerance {
  double rtol = 0;
  double atol = 0;

  [[nodiscard]] ULPLAB_HD bool admits(double size, double error) const {
    return error == 0 ||
           (is_finite(error) && is_finite(size) && error <= atol + (size > 0 ? rtol * size : 0));
  }
};

// The largest error of a result in each quarter of a binade of |truth|. Envelopes merge in any order.
class Envelope {
 public:
  struct Point {
    double size = 0;
    double error = -1;
    u64 count = 0;

    void merge(const Point& other) {
      if (other.error > error || (other.error == error && other.size < size)) {
        size = other.size;
        error = other.error;
      }
      count += other.count;
    }
  };

  static constexpr int bin_shift = 50;
  static constexpr size_t bin_count = size_t{1} << (63 - bin_shift);

  // A truth that is not finite goes with the zeros.
  ULPLAB_HD static double placed(double size) { return is_finite(size) ? size : 0; }
  ULPLAB_HD static size_t bin_of(double size) { return bits_of(placed(size)) >> bin_shift; }

  Envelope() = default;
  explicit Envelope(std::optional<Tolerance> given) : given_(given) {}

  // For errors that were held to the tolerance as they came.
  Envelope(const Envelope& errors, std::optional<Tolerance> given, u64 outside)
      : given_(given), bins_(errors.bins_), outside_(outside) {}

  // An infinite error is a special mismatch.
  void add(double size, double error, u64 count = 1) {
    if (given_ && !given_->admits(size, error)) ++outside_;
    if (bins_.empty()) [[unlikely]]
      bins_.resize(bin_count);
    bins_[bin_of(size)].merge({placed(size), error, count});
  }

  void merge(const Envelope& other) {
    outside_ += other.outside_;
    bins_.resize(std::max(bins_.size(), other.bins_.size()));
    for (size_t bin = 0; bin < other.bins_.size(); ++bin) bins_[bin].merge(other.bins_[bin]);
  }

  // How many elements the given tolerance rejects.
  [[nodiscard]] u64 outside() const { return outside_; }

  [[nodiscard]] std::vector<Point> points() const {
    std::vector<Point> points;
    std::ranges::copy_if(bins_, std::back_inserter(points),
                         [](const Point& point) { return point.count > 0; });
    return points;
  }

 private:
  std::optional<Tolerance> given_;
  std::vector<Point> bins_;
  u64 outside_ = 0;
};

}  // namespace ulplab
