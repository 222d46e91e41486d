#include "reference/exact.hpp"

#include <cmath>
#include <mutex>
#include <vector>

#include "lab/parallel.hpp"
#include "reference/ziv.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::reference {
namespace {

// Products of doubles span 2^-2148 to 2^2048, and there are at most 2^36 of them.
constexpr Precision sum_precision = 4288;

// Adds the significands that share a sign and an exponent as integers. 2^22 products fit.
class ExponentBins {
 public:
  void add(double a, double b) {
    if (a == 0 || b == 0 || !is_finite(a) || !is_finite(b)) [[unlikely]] {
      special_ += a * b;
      return;
    }
    const auto field = [](double x) { return static_cast<size_t>(std::max(exponent_field(x) + 1023, 1)); };
    const auto significand = [](double x) {
      return (bits_of(x) & f64.fraction_mask()) | (magnitude(x) >= f64.min_normal() ? 1ULL << 52 : 0);
    };
    bins_[(2 * (field(a) + field(b))) + (is_negative(a) != is_negative(b) ? 1 : 0)] +=
        static_cast<__uint128_t>(significand(a)) * significand(b);
  }

  void flush(Total& total) const {
    total.sum.add(special_);
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      if (bins_[bin] == 0) continue;
      const int scale = static_cast<int>(bin / 2) - (2 * 1075);
      total.sum.add_scaled(bin % 2 == 1, bins_[bin], scale);
      total.sizes.add_scaled(false, bins_[bin], scale);
    }
  }

 private:
  std::vector<__uint128_t> bins_ = std::vector<__uint128_t>(8192);
  double special_ = -0.0;  // The sum of the zeros, infinities and NaNs.
};

}  // namespace

struct Exact::Fraction {
  Float numerator{sum_precision, -0.0};
  Float denominator{128, 1};
};

Exact::Exact() : fraction_(std::make_unique<Fraction>()) {}
Exact::Exact(const Exact& other) : fraction_(std::make_unique<Fraction>(*other.fraction_)) {}
Exact::~Exact() = default;

Exact& Exact::operator=(const Exact& other) {
  if (this != &other) *fraction_ = *other.fraction_;
  return *this;
}

void Exact::add(double term) { mpfr_add_d(fraction_->numerator, fraction_->numerator, term, MPFR_RNDN); }

void Exact::add(const Exact& other) {
  mpfr_add(fraction_->numerator, fraction_->numerator, other.fraction_->numerator, MPFR_RNDN);
}

void Exact::add_scaled(bool negative, __uint128_t whole, int scale) {
  Float part(64);
  for (const int shift : {0, 64}) {
    mpfr_set_uj_2exp(part, static_cast<u64>(whole >> shift), scale + shift, MPFR_RNDN);
    (negative ? mpfr_sub : mpfr_add)(fraction_->numerator, fraction_->numerator, part, MPFR_RNDN);
  }
}

Exact Exact::negated() const {
  Exact other = *this;
  mpfr_neg(other.fraction_->numerator, other.fraction_->numerator, MPFR_RNDN);
  return other;
}

Exact Exact::over(u64 divisor) const {
  Exact quotient = *this;
  mpfr_mul_ui(quotient.fraction_->denominator, fraction_->denominator, divisor, MPFR_RNDN);
  return quotient;
}

// (n Q - S^2) / n^2. S spans half of sum_precision, and n Q has 36 bits more than Q.
Exact Exact::variance(const Exact& sum, const Exact& squares, u64 n) {
  Exact spread;
  Float& numerator = spread.fraction_->numerator = Float(sum_precision + 128);
  Float square(sum_precision + 128);
  mpfr_sqr(square, sum.fraction_->numerator, MPFR_RNDN);
  mpfr_mul_ui(numerator, squares.fraction_->numerator, n, MPFR_RNDN);
  mpfr_sub(numerator, numerator, square, MPFR_RNDN);
  return spread.over(n).over(n);
}

long double Exact::approximate() const {
  return mpfr_get_ld(fraction_->numerator, MPFR_RNDN) / mpfr_get_ld(fraction_->denominator, MPFR_RNDN);
}

Decision Exact::decide(double got, Format format, Depth depth) const {
  const Encloser truth = [&](Precision precision) {
    // A sum is a point, from which even the tiniest error comes out in full.
    if (mpfr_cmp_ui(fraction_->denominator, 1) == 0)
      return Interval(fraction_->numerator, fraction_->numerator);
    return correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) {
      return mpfr_div(r, fraction_->numerator, fraction_->denominator, to);
    });
  };
  return reference::decide(truth, got, format, {}, depth);
}

Total total(const Array& x, const Array* y, size_t begin, size_t end) {
  Total result;
  std::mutex guard;
  x.visit([&]<class T>(std::span<T> xs) {
    const T* const ys = y != nullptr ? y->values<T>().data() : nullptr;
    parallel_chunks(end - begin, [&](size_t from, size_t to) {
      ExponentBins bins;
      for (size_t i = begin + from; i < begin + to; ++i)
        bins.add(widened(xs[i]), ys != nullptr ? widened(ys[i]) : 1);
      const std::scoped_lock lock(guard);
      bins.flush(result);
    });
  });
  return result;
}

Exact dot(std::span<const double> a, std::span<const double> b, double c) {
  ExactSum sum;
  Exact result;
  double special = -0.0;  // The sum of the zeros, infinities and NaNs.
  for (size_t i = 0; i < a.size(); ++i) {
    const bool regular = a[i] != 0 && b[i] != 0 && is_finite(a[i]) && is_finite(b[i]);
    if (regular) sum.add_product(a[i], b[i]);
    special += regular ? 0 : a[i] * b[i];
  }
  result.add(special);
  result.add(c);
  sum.for_each_part([&](i64 whole, int scale) { result.add_scaled(whole < 0, std::abs(whole), scale); });
  return result;
}

}  // namespace ulplab::reference
