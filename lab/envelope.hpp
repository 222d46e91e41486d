// Tolerances in the sense of torch.testing.assert_close, |got - truth| <= atol + rtol |truth|, and the little
// that must be kept of an array's errors to choose one.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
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
  Envelope(Envelope errors, std::optional<Tolerance> given, u64 outside) : Envelope(std::move(errors)) {
    given_ = given;
    outside_ = outside;
  }

  // An infinite error is a special mismatch.
  void add(double size, double error, u64 count = 1) {
    if (given_ && !given_->admits(size, error)) ++outside_;
    at(bin_of(size)).merge({placed(size), error, count});
  }

  void merge(const Envelope& other) {
    outside_ += other.outside_;
    zeros_.merge(other.zeros_);
    for (size_t i = 0; i < other.bins_.size(); ++i) at(other.first_ + i).merge(other.bins_[i]);
  }

  // How many elements the given tolerance rejects.
  [[nodiscard]] u64 outside() const { return outside_; }

  [[nodiscard]] std::vector<Point> points() const {
    std::vector<Point> points(zeros_.count > 0 ? 1 : 0, zeros_);
    std::ranges::copy_if(bins_, std::back_inserter(points),
                         [](const Point& point) { return point.count > 0; });
    return points;
  }

 private:
  // Data fills few of the bins, and a small problem would spend most of its time on the others.
  Point& at(size_t bin) {
    if (bin - first_ < bins_.size()) [[likely]]
      return bins_[bin - first_];
    if (bin == 0) return zeros_;
    widen(bin);
    return bins_[bin - first_];
  }

  [[gnu::noinline]] void widen(size_t bin) {
    constexpr size_t spare = 32;
    const size_t first = std::max(bin, spare + 1) - spare;
    if (bins_.empty()) first_ = first;
    if (bin < first_) bins_.insert(bins_.begin(), std::exchange(first_, first) - first, Point{});
    bins_.resize(std::max(bins_.size(), bin + spare - first_));
  }

  std::optional<Tolerance> given_;
  Point zeros_;       // Bin 0.
  size_t first_ = 1;  // The bin with which the others start.
  std::vector<Point> bins_;
  u64 outside_ = 0;
};

}  // namespace ulplab
