#include "reference/ziv.hpp"

#include <algorithm>
#include <array>

#include "lab/failure.hpp"

namespace ulplab::reference {
namespace {

constexpr Precision precision_limit = 1 << 16;

// An end of an interval, moved inward by `tail`.
Unrounded leading_bits(const Float& x, int tail) {
  if (mpfr_zero_p(x) != 0) return unrounded(0.0, tail);
  const bool negative = mpfr_signbit(x) != 0;
  if (mpfr_inf_p(x) != 0) return {negative, far_exponent, sign_bit | 1};
  Float head(64);
  const bool inexact = mpfr_abs(head, x, MPFR_RNDZ) != 0;
  const auto exponent =
      static_cast<int>(std::clamp<mpfr_exp_t>(mpfr_get_exp(head) - 1, -far_exponent, far_exponent));
  mpfr_set_exp(head, 64);
  const u64 significand = mpfr_get_uj(head, MPFR_RNDZ) | static_cast<u64>(inexact);
  return nudged({negative, exponent, significand}, inexact ? 0 : tail);
}

struct Placed {
  Rounded rounded;
  int place;  // log2 ulp
};

Placed place(const Float& x, int tail, Format format, Rule rule) {
  if (tail == 0 && mpfr_regular_p(x) == 0) {
    return {round_to(format, mpfr_get_d(x, MPFR_RNDN), rule), ulp_exponent(format, -far_exponent)};
  }
  const Unrounded bits = leading_bits(x, tail);
  return {round_to(format, bits, rule), ulp_exponent(format, bits.exponent)};
}

// Whether the interval's width is below 2^-bits of `size`.
bool narrower_than(const Interval& x, const Float& size, long bits) {
  Float width(32);
  mpfr_sub(width, x.high, x.low, MPFR_RNDU);
  mpfr_mul_2si(width, width, bits, MPFR_RNDU);
  return x.is_point() || mpfr_cmpabs(width, size) < 0;
}

std::optional<std::string> decimal(const Interval& x) {
  if (!narrower_than(x, x.low, 150)) return std::nullopt;
  std::array<char, 80> text{};
  mpfr_snprintf(text.data(), text.size(), "%.39Re", static_cast<mpfr_srcptr>(x.low));
  return text.data();
}

long width_exponent(const Interval& x) {
  Float width(32);
  mpfr_sub(width, x.high, x.low, MPFR_RNDU);
  if (x.is_point()) return -far_exponent;
  return mpfr_regular_p(width) != 0 ? mpfr_get_exp(width) : far_exponent;
}

// An identity such as sin^2 + cos^2 = 1 leaves an interval around its value at any precision. One that holds
// a double, and is far narrower than the spacing of any, is taken for that double.
std::optional<Decision> decide_identity(const Interval& truth, double got, Format format, Depth depth) {
  const double value = mpfr_get_d(truth.low, MPFR_RNDN) + 0.0;
  if (width_exponent(truth) > -2200 || mpfr_cmp_d(truth.low, value) >= 0 ||
      mpfr_cmp_d(truth.high, value) <= 0)
    return std::nullopt;
  std::optional<Decision> decision = try_decide(Interval(53, value), got, format, {}, depth);
  if (decision && value == 0) decision->exact.reset();
  return decision;
}

}  // namespace

std::optional<Decision> try_decide(const Interval& truth, double got, Format format, Rule rule, Depth depth) {
  const bool point = truth.is_point();
  const Placed low = place(truth.low, point ? 0 : 1, format, rule);
  if (!point) {
    const Placed high = place(truth.high, -1, format, rule);
    if (bits_of(low.rounded.value) != bits_of(high.rounded.value) ||
        low.rounded.overflow != high.rounded.overflow || (low.place != high.place && is_finite(got))) {
      return std::nullopt;
    }
  }
  Decision decision{classify(format, got, low.rounded), low.rounded.value, std::nullopt};
  Outcome& outcome = decision.outcome;
  if (outcome.measured) {
    // The distance to the farther end, rounded up, so that "error <= limit" is never true by rounding.
    Float error(64);
    Float other(64);
    mpfr_d_sub(error, got, truth.low, MPFR_RNDA);
    mpfr_d_sub(other, got, truth.high, MPFR_RNDA);
    if (mpfr_cmpabs(other, error) > 0) std::swap(error, other);
    const bool vanishes = mpfr_regular_p(error) != 0 && mpfr_get_exp(error) < -1074 + std::min(low.place, 0);
    if (depth == Depth::figures && !vanishes && !narrower_than(truth, error, 80)) return std::nullopt;

    const bool below = mpfr_sgn(error) < 0;
    mpfr_abs(error, error, MPFR_RNDN);
    outcome.absolute = mpfr_get_d(error, MPFR_RNDU);
    mpfr_abs(other, mpfr_sgn(truth.high) > 0 ? truth.low : truth.high, MPFR_RNDZ);
    if (mpfr_cmp_d(other, format.min_normal()) < 0) mpfr_set_d(other, format.min_normal(), MPFR_RNDN);
    mpfr_div(other, error, other, MPFR_RNDU);
    outcome.relative = mpfr_get_d(other, MPFR_RNDU);
    mpfr_mul_2si(error, error, -low.place, MPFR_RNDU);
    outcome.ulp = mpfr_get_d(error, MPFR_RNDU);
    outcome.signed_ulp = with_sign(below, outcome.ulp);
  }
  if (depth == Depth::figures) decision.exact = decimal(truth);
  return decision;
}

Decision decide(const Encloser& truth, double got, Format format, Rule rule, Depth depth) {
  const Precision first = depth == Depth::figures ? 192 : format.precision() + 44;
  for (Precision precision = first; precision <= precision_limit; precision *= 2) {
    if (auto decision = try_decide(truth(precision), got, format, rule, depth)) return std::move(*decision);
  }
  throw MachineError("the reference could not settle a rounding with {} bits", precision_limit);
}

std::optional<Decision> decide_within(const PartialEncloser& enclose, Precision first, Precision most,
                                      double got, Format format, Depth depth) {
  std::optional<Decision> rough;
  for (Precision precision = first; precision <= most; precision *= 2) {
    const std::optional<Interval> truth = enclose(precision);
    if (!truth) continue;
    rough = try_decide(*truth, got, format, {}, Depth::rounding);
    if (!rough) {
      if (auto decision = decide_identity(*truth, got, format, depth)) return decision;
      // No precision mends an overflow.
      if (width_exponent(*truth) >= far_exponent && precision >= 384) break;
      continue;
    }
    const bool narrow =
        !rough->outcome.measured || width_exponent(*truth) < exponent_field(ulp(format, rough->rounded)) - 42;
    if (depth == Depth::rounding && narrow) break;
    if (depth == Depth::rounding) continue;
    if (auto decision = try_decide(*truth, got, format, {}, depth)) {
      rough = std::move(decision);
      // After a cancellation its 40 digits take more bits still.
      if (rough->exact || mpfr_regular_p(truth->low) == 0 || mpfr_regular_p(truth->high) == 0) break;
    }
  }
  return rough;
}

std::string mpfr_release() { return mpfr_get_version(); }

}  // namespace ulplab::reference
