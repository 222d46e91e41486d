// An element's error and its two parts, as shares of its |c| + sum |a| |b|. Both devices give the same bits.
#pragma once

#include <functional>
#include <optional>

#include "kernels/matmul/steps.hpp"
#include "lab/array.hpp"
#include "lab/tallied.hpp"

namespace ulplab::matmul {

// The shares are added up in order within a piece, and then piece by piece.
inline constexpr size_t piece_size = 1 << 12;

struct TrueElement : DoubleDouble {
  double size;  // |c| + sum |a| |b|
};

// The screen of a product, in the memory of the device that reads it.
struct TrueElements {
  const Estimate* estimates;
  size_t k;
  bool extreme;  // Products may underflow or overflow in binary64.

  ULPLAB_HD TrueElement operator[](size_t index) const {
    const auto [high, low, noise, size] = estimates[index];
    if (!extreme && !is_finite(high)) return {{high}, size};  // An infinity or a NaN among the operands.
    if (!(size < largest_double_double)) return {{high, 0, infinity()}, size};
    // An error meets one rounding in its own step and one in each later one. An underflow loses half a
    // subnormal.
    const auto steps = static_cast<double>(k + 2);
    const Split<double> sum = low == 0 ? Split<double>{high, 0} : two_sum(high, low);
    return {{sum.value, sum.error, dot2_radius(steps, noise) + (extreme ? steps * double_of(1) : 0)}, size};
  }
};

// In double from the screens, or else exactly, in a type whose range holds any sum of products.
template <class T>
struct ElementErrors {
  T total, input, accumulation;
  T given, rounded;  // The two exact values.
  T size, scale;
  T radius;  // Of the accumulation's error.
};

// The statistics of one of the three errors.
struct Shares {
  u64 count = 0;
  double max_abs = 0;
  double most = 0;
  double squares = 0;
  double total = 0;
  double outward = 0;  // Positive where the error points away from zero.

  ULPLAB_HD void merge(const Shares& other) {
    *this = {count + other.count,      larger(max_abs, other.max_abs),
             larger(most, other.most), squares + other.squares,
             total + other.total,      outward + other.outward};
  }

  template <class T>
  ULPLAB_HD void add(T error, T truth, T size) {
    const auto share = static_cast<double>(error == 0 ? 0 : error / size);
    const int sign = static_cast<int>(truth > 0) - static_cast<int>(truth < 0);
    if (is_finite(share))
      merge({1, magnitude(static_cast<double>(error)), magnitude(share), share * share, share, share * sign});
  }
};

struct ErrorParts {
  Shares total, input, accumulation;
  Peak used;           // The accumulation's error, on the bound's scale.
  double ceiling = 0;  // Of that.

  // The bound's scale has `least_result` added.
  template <class T>
  ULPLAB_HD void add(size_t index, const ElementErrors<T>& errors, double least_result) {
    total.add(errors.total, errors.given, errors.size);
    input.add(errors.input, errors.given, errors.size);
    accumulation.add(errors.accumulation, errors.rounded, errors.size);
    const T scale = errors.scale + least_result;
    const double share = magnitude(static_cast<double>(errors.accumulation / scale));
    if (!is_finite(share)) return;
    used.merge({share, index});
    ceiling = larger(ceiling, share + static_cast<double>(errors.radius / scale));
  }

  ULPLAB_HD void merge(const ErrorParts& other) {
    total.merge(other.total);
    input.merge(other.input);
    accumulation.merge(other.accumulation);
    used.merge(other.used);
    ceiling = larger(ceiling, other.ceiling);
  }
};

// `given` is the truth, and `rounded` that of the operands as the mode took them.
struct Screens {
  TrueElements given;
  TrueElements rounded;
  double least_result;

  // Adds an element's shares, if the screens give them to six digits.
  ULPLAB_HD bool add(size_t index, double got, ErrorParts& parts) const {
    constexpr double six_digits = 0x1p-20;
    const TrueElement r = given[index];
    const TrueElement t = rounded[index];
    const ElementErrors<double> errors{
        r.below(got), (t.high - r.high) + (t.low - r.low), t.below(got), r.high, t.high, r.size, t.size,
        t.radius};
    const auto serves = [](const TrueElement& known, double error) {
      return is_finite(known.radius) &&
             known.radius <= six_digits * smaller(magnitude(error), magnitude(known.high));
    };
    if (!serves(r, errors.total) || !serves(t, errors.accumulation)) return false;
    parts.add(index, errors, least_result);
    return true;
  }
};

// An element whose outcome, or whose shares, the screens leave open, as MPFR has it.
struct Settled {
  u64 index;
  bool open = false;   // The outcome.
  bool vague = false;  // The shares.
  Outcome outcome;
  ErrorParts parts;
};

struct ProductErrors {
  Tallied tallied;
  std::vector<ErrorParts> pieces;
  double median_ulp = quiet_nan();
};

// With screens on the current GPU. Nothing if so many elements are open that the host may as well take all.
std::optional<ProductErrors> gpu_errors(const Array& got, const Screens& screens, Demands demands,
                                        const std::function<void(std::span<Settled>)>& settle);

}  // namespace ulplab::matmul
