#include "experiments/sum/bounds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ulplab::sum {
namespace {

Extended levels(u64 n) { return n <= 1 ? 0 : std::bit_width(n - 1); }

// Each operation gives its exact result times 1 + d with |d| <= u. A product or quotient may also be off
// by the smallest subnormal; a sum cannot. A is the sum of the terms' sizes and S their sum.
class Analysis {
 public:
  Analysis(const Facts& facts, Format format)
      : f_(facts),
        n_(facts.n),
        u_(format.unit_roundoff()),
        tiny_(format.min_subnormal()),
        normal_(format.min_normal()) {}

  // The error of a value of this size and this error, once it is rounded.
  [[nodiscard]] Extended rounded(Extended error, Extended size) const {
    return error + (u_ * (std::abs(size) + error)) + tiny_;
  }

  [[nodiscard]] Extended bound(Method method) const {
    const Extended runs =
        std::min<Extended>(n_, run_length) - 1 + levels((f_.n + run_length - 1) / run_length);
    switch (method) {
      case Method::sequential:
      case Method::cub:
      case Method::scan_sequential:
      case Method::scan_cub: return any_order() * f_.sizes;
      case Method::tree:
      case Method::strided:
      case Method::kogge_stone: return by_depth(levels(f_.n)) * f_.sizes;
      case Method::brent_kung: return by_depth(2 * levels(f_.n)) * f_.sizes;
      case Method::coarsened: return by_depth(runs) * f_.sizes;
      // In f32 each of the n additions may flush its term and its result.
      case Method::atomic:
        return (any_order() * f_.sizes) +
               (u_ == f32.unit_roundoff() ? 2 * n_ * normal_ * (1 + any_order()) : 0);
      case Method::kahan: return kahan();
      // The additions' errors are known exactly, and are then summed like any terms.
      case Method::neumaier: return last_addition(any_order() * any_order() * f_.sizes);
      case Method::kahan_parallel: return last_addition(by_depth(runs) * growth(2 * runs) * f_.sizes);
      case Method::dot:
      case Method::dot_fma: return (n_ * u_ * f_.sizes) + underflows();
      case Method::dot_compensated:
        return last_addition((n_ * u_ * n_ * u_ * growth_factor(2) * f_.sizes) +
                             (underflows() * (2 + (n_ * u_))));
      case Method::one_pass: return one_pass();
      case Method::two_pass: return from_squares(mean_error() * mean_error());
      case Method::welford: return welford();
      case Method::exact:
      case Method::dot_exact: return 0;
    }
    __builtin_unreachable();
  }

 private:
  // (1 + u)^k - 1, for a term that passes through k roundings (Higham, Accuracy and Stability, 4.2).
  [[nodiscard]] Extended growth(Extended k) const { return std::expm1(k * std::log1p(u_)); }
  [[nodiscard]] Extended growth_factor(Extended k) const { return 1 + growth(k); }

  // In any order, and for any n, the additions' errors total at most (n - 1) u A (Jeannerod and Rump, 2013).
  [[nodiscard]] Extended any_order() const { return (n_ - 1) * u_; }
  [[nodiscard]] Extended by_depth(Extended depth) const { return std::min(growth(depth), any_order()); }
  [[nodiscard]] Extended underflows() const { return n_ * tiny_ * (1 + (n_ * u_)); }
  [[nodiscard]] Extended last_addition(Extended error) const {
    return error + (u_ * (std::abs(f_.sum) + error));
  }
  [[nodiscard]] Extended mean_error() const { return rounded(any_order() * f_.sizes / n_, f_.sum / n_); }

  // The textbook's 2u + O(n u^2), with its constants made explicit. With sum s and compensation c, a step
  // moves s - c by x plus at most (u + q)(|x| + |c|) + (2 + u) u^2 M, where q = (1 + u)^2 u and M = max |s|,
  // and leaves a new |c| of at most q (M + |x| + |c|). Summing the steps gives B <= a A + b M, and M <= A +
  // B.
  [[nodiscard]] Extended kahan() const {
    const Extended q = growth_factor(2) * u_;
    const Extended r = q / (1 - q);
    const Extended a = r + ((u_ + q) * (1 + r));
    const Extended b = r + (n_ * (((u_ + q) * r) + ((2 + u_) * u_ * u_)));
    return b < 1 ? (a + b) * f_.sizes / (1 - b) : HUGE_VALL;
  }

  // The errors of mean(x^2) and of mean(x)^2 are not reduced when the two are subtracted.
  [[nodiscard]] Extended one_pass() const {
    const Extended mean = std::abs(f_.sum) / n_;
    const Extended of_squares = rounded((u_ * f_.squares) + (underflows() / n_), f_.squares / n_);
    const Extended of_mean = rounded(mean_error() * ((2 * mean) + mean_error()), mean * mean);
    return rounded(of_squares + of_mean, f_.variance);
  }

  // A mean of n products of two differences that are not negative, and that would be off by `bias` if they
  // were computed exactly. About a centre that is off by d, the bias is d^2.
  [[nodiscard]] Extended from_squares(Extended bias) const {
    const Extended relative = growth(3) + (growth_factor(3) * any_order());
    return rounded(bias + (relative * (f_.variance + bias)) + (underflows() / n_), f_.variance);
  }

  // The running means stay between the least and the greatest x, and k times the error of the k-th grows
  // by at most growth(2) width + k (u max|x| + tiny) in a step. The two differences of each term have
  // mean sizes of at most sqrt(2 V) and sqrt(V).
  [[nodiscard]] Extended welford() const {
    const Extended drift =
        std::min(f_.width, (growth(2) * f_.width) + ((n_ + 1) / 2 * ((u_ * f_.largest) + tiny_)));
    constexpr Extended one_and_root_two = 2.42L;
    return from_squares(drift * (drift + (one_and_root_two * std::sqrt(f_.variance))));
  }

  Facts f_;
  Extended n_;
  Extended u_;
  Extended tiny_;
  Extended normal_;
};

}  // namespace

double proven_bound(Method method, bool mean, const Facts& facts, Format accumulator, Format result) {
  if (facts.n == 0) return 0;
  const Analysis analysis(facts, accumulator);
  Extended truth = method >= Method::one_pass && method <= Method::welford ? facts.variance : facts.sum;
  Extended bound = analysis.bound(method);
  if (mean) {
    truth /= facts.n;
    bound = analysis.rounded(bound / facts.n, truth);
  }
  if (result != accumulator) bound = Analysis(facts, result).rounded(bound, truth);
  // This file's own roundings and those of the facts, at most 2^36 of 2^-64 each, are 2^-28. A quotient that
  // is rounded by way of binary64 errs by 2^-29 more than its bound in f32. This is over ten times both
  // (proven).
  constexpr Extended slack = 1 + 0x1p-24L;
  const auto rounded_up = static_cast<double>(bound * slack);
  return rounded_up < bound ? std::nextafter(rounded_up, infinity()) : rounded_up;
}

const char* bound_source(Method method) {
  switch (method) {
    case Method::sequential:
    case Method::cub:
    case Method::atomic:
    case Method::scan_sequential:
    case Method::scan_cub: return "(n - 1) u sum|x|, for any order (Jeannerod and Rump, 2013)";
    case Method::tree:
    case Method::strided:
    case Method::coarsened:
    case Method::kogge_stone:
    case Method::brent_kung: return "((1 + u)^depth - 1) sum|x| (Higham, 2002)";
    case Method::kahan: return "about (4 u + 4 n u^2) sum|x|";
    case Method::neumaier: return "u |sum| + about (n u)^2 sum|x|";
    case Method::kahan_parallel: return "u |sum| + about 2 (depth u)^2 sum|x|";
    case Method::dot:
    case Method::dot_fma: return "n u sum|x y| (Jeannerod and Rump, 2013)";
    case Method::dot_compensated: return "u |x.y| + about (n u)^2 sum|x y| (Ogita, Rump and Oishi, 2005)";
    case Method::one_pass: return "about 3 n u mean(x^2)";
    case Method::two_pass: return "about n u variance + (n u mean|x|)^2";
    case Method::welford: return "about n u (variance + max|x| sqrt(variance))";
    case Method::exact:
    case Method::dot_exact: return "correctly rounded";
  }
  __builtin_unreachable();
}

}  // namespace ulplab::sum
