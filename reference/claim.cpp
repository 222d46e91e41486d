#include "reference/claim.hpp"

#include "reference/formula/operations.hpp"

namespace ulplab::reference {
namespace {

// For a claim that is not special. Its parts lie within 2^2100 of each other, so their sums are exact.
Interval claimed_interval(Fine claim) {
  const auto [high, low, radius] = claim.part;
  Interval all(2200, fine::is_huge(claim) ? sign_of(high) : high);
  if (fine::is_huge(claim)) {
    mpfr_set_inf(high > 0 ? all.high : all.low, sign_of(high));
  } else {
    for (const auto& [side, bound] : {std::pair(-1, &all.low), {1, &all.high}}) {
      if (claim.side == -side) continue;
      mpfr_add_d(*bound, *bound, low, MPFR_RNDN);
      mpfr_add_d(*bound, *bound, side * radius, MPFR_RNDN);
    }
  }
  for (Float* bound : {&all.low, &all.high}) mpfr_mul_2si(*bound, *bound, claim.scale, MPFR_RNDN);
  return all;
}

}  // namespace

bool refutes(Fine claim, const PartialEncloser& truth) {
  if (fine::is_unknown(claim)) return false;
  const double high = claim.part.high;
  for (const Precision precision : {192, 1536}) {
    const Known value = truth(precision);
    if (!value) continue;
    if (is_nan(high) || is_nan_point(*value)) return is_nan(high) != is_nan_point(*value);
    if (fine::is_zero(claim) && is_zero_point(*value))
      return (mpfr_signbit(value->low) != 0) != is_negative(high);
    const Interval claimed = fine::is_special(claim) ? Interval(53, high) : claimed_interval(claim);
    if (order(*value, claimed).value_or(0) != 0) return true;
    if (mpfr_lessequal_p(claimed.low, value->low) != 0 && mpfr_lessequal_p(value->high, claimed.high) != 0)
      break;
  }
  return false;
}

}  // namespace ulplab::reference
