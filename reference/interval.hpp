// MPFR numbers and intervals. Private to reference/.
#pragma once

#include <algorithm>
#include <cstdint>  // Before mpfr.h, which then declares its intmax_t functions.
#include <utility>

#define MPFR_USE_NO_MACRO  // The macros reach into the struct, which a Float hides.
#include <mpfr.h>

namespace ulplab::reference {

using Precision = mpfr_prec_t;

// Owns an mpfr_t, and converts to the pointers that MPFR takes.
class Float {
 public:
  // Never with fewer bits than a double has, so that `value` is not rounded.
  explicit Float(Precision precision, double value = 0) {
    mpfr_init2(&number_, std::max<Precision>(precision, 53));
    mpfr_set_d(&number_, value, MPFR_RNDN);
  }
  Float(const Float& other) {
    mpfr_init2(&number_, mpfr_get_prec(&other.number_));
    mpfr_set(&number_, &other.number_, MPFR_RNDN);
  }
  Float(Float&& other) noexcept : number_(other.number_), owner_(std::exchange(other.owner_, false)) {}
  Float& operator=(Float other) noexcept {
    std::swap(number_, other.number_);
    std::swap(owner_, other.owner_);
    return *this;
  }
  ~Float() {
    if (owner_) mpfr_clear(&number_);
  }

  operator mpfr_ptr() { return &number_; }
  operator mpfr_srcptr() const { return &number_; }

 private:
  __mpfr_struct number_{};
  bool owner_ = true;
};

// A double, exactly.
inline Float exactly(double value) { return Float(53, value); }

// Either one point, which may be infinite or NaN, or the open interval between two. Being open, it tells
// on which side of 1 the value tanh(1000) lies at any precision. An overflow inside MPFR leaves an
// infinite end and an underflow a zero end; neither is ever taken for the value.
struct Interval {
  Float low;
  Float high;

  Interval(Float from, Float to) : low(std::move(from)), high(std::move(to)) {}
  explicit Interval(Precision precision, double point = 0) : low(precision, point), high(precision, point) {}

  [[nodiscard]] bool is_point() const { return mpfr_less_p(low, high) == 0; }
};

// The interval of an operation that rounds correctly, called as operation(result, MPFR_RNDN).
template <class Operation>
Interval correctly_rounded(Precision precision, const Operation& operation) {
  Float low(precision);
  const int ternary = operation(low, MPFR_RNDN);
  Float high = low;
  if (ternary > 0) mpfr_nextbelow(low);
  if (ternary < 0) mpfr_nextabove(high);
  return {std::move(low), std::move(high)};
}

// The interval whose ends an operation gives when it is called as operation(result, MPFR_RNDD) and with
// MPFR_RNDU.
template <class Operation>
Interval outward(Precision precision, const Operation& operation) {
  Interval result(precision);
  operation(result.low, MPFR_RNDD);
  operation(result.high, MPFR_RNDU);
  return result;
}

inline mpfr_rnd_t opposite(mpfr_rnd_t direction) { return direction == MPFR_RNDD ? MPFR_RNDU : MPFR_RNDD; }

inline const Float& end(const Interval& x, mpfr_rnd_t direction) {
  return direction == MPFR_RNDD ? x.low : x.high;
}

inline Interval negated(Interval x) {
  mpfr_neg(x.low, x.low, MPFR_RNDN);
  mpfr_neg(x.high, x.high, MPFR_RNDN);
  return {std::move(x.high), std::move(x.low)};
}

// For intervals that are not negative.
inline Interval product(const Interval& a, const Interval& b, Precision precision) {
  return outward(precision, [&](Float& r, mpfr_rnd_t to) { mpfr_mul(r, end(a, to), end(b, to), to); });
}

}  // namespace ulplab::reference
