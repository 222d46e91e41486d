// e^x at very many points x <= 0, as a product of the powers for each 12-bit digit of x. That is ten times
// faster than MPFR's series. Private to reference/.
#pragma once

#include <optional>
#include <vector>

#include "lab/parallel.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

class ExpTable {
 public:
  explicit ExpTable(Precision precision) : precision_(precision), powers_(digits * base, Float(precision)) {
    parallel_for(powers_.size(), 256, [&](size_t i) {
      mpfr_set_si_2exp(powers_[i], -static_cast<long>(i % base), -12 * static_cast<long>(i / base),
                       MPFR_RNDN);
      mpfr_exp(powers_[i], powers_[i], MPFR_RNDD);
    });
  }

  // Nothing unless x is a negative point above -4096, with no bit below 2^-84.
  [[nodiscard]] std::optional<Interval> at(const Interval& x) const {
    if (!x.is_point() || mpfr_regular_p(x.low) == 0 || mpfr_sgn(x.low) > 0) return std::nullopt;
    const long top = mpfr_get_exp(x.low);
    if (top > 12 || top - mpfr_min_prec(x.low) < -84) return std::nullopt;
    // x is the sum of two doubles, each cut toward zero.
    Interval result(precision_, 1);
    const double head = mpfr_get_d(x.low, MPFR_RNDZ);
    mpfr_sub_d(result.high, x.low, head, MPFR_RNDN);
    const auto whole = static_cast<__uint128_t>(-head * 0x1p84) +
                       static_cast<__uint128_t>(-mpfr_get_d(result.high, MPFR_RNDN) * 0x1p84);
    for (size_t place = 0; place < digits; ++place) {
      const auto digit = static_cast<size_t>(whole >> (84 - (12 * place))) % base;
      if (digit != 0) mpfr_mul(result.low, result.low, powers_[(place * base) + digit], MPFR_RNDD);
    }
    // Each of 16 roundings down lost less than 2^(1 - precision) of it.
    mpfr_mul_2si(result.high, result.low, 6 - precision_, MPFR_RNDU);
    mpfr_add(result.high, result.high, result.low, MPFR_RNDU);
    return result;
  }

 private:
  static constexpr size_t digits = 8;
  static constexpr size_t base = 4096;
  Precision precision_;
  std::vector<Float> powers_;
};

}  // namespace ulplab::reference
